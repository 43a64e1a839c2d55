"""Scalar bodies: traced once into a Formula, which each backend prints its own way."""
