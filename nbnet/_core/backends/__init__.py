"""How an operator runs: on its NumPy version, or on a fast kernel for the device."""
