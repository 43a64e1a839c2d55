"""Optimizers: rules for moving a weight, given its gradient."""

from . import contrib
from .optimizer import *  # noqa: F403
