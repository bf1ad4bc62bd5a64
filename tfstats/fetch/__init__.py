"""Download logs from CI services. Each service's module lists jobs; the rest is shared."""
