"""The files that MXNet reads and writes."""
