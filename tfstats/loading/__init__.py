"""From paths to a `History`: list, read, cache, link."""
