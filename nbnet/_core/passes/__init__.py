"""Analyses and rewrites of graphs, one to a file."""
