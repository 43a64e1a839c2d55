"""Well-known architectures, with the parameter names that MXNet's weight files have."""

from . import model_store, vision
