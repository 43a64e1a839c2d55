"""Well-known architectures, and their pretrained weights."""

from . import model_store, text, vision
