"""nbnet in Jupyter."""
