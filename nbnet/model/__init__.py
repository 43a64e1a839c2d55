"""Checkpoints of symbolic models, and FeedForward, the interface from before Module."""

from ._checkpoints import BatchEndParam, load_checkpoint, load_params, save_checkpoint
from ._feed_forward import FeedForward

__all__ = ["BatchEndParam", "FeedForward", "load_checkpoint", "load_params", "save_checkpoint"]
