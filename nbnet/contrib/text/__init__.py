"""Tools for text."""

from . import vocab
