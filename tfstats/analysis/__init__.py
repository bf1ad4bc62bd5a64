"""From tables to rates, episodes and verdicts. Nothing here draws or prints."""
