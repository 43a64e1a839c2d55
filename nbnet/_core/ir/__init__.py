"""The vocabulary of the core: specs, operators, graphs, requests and errors."""
