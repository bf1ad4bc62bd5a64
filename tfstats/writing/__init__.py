"""Outputs that are not pages: the terminal's text, Markdown, JSON and table files."""
