"""Running operators on NumPy."""
