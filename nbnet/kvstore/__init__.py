"""Key-value stores, as `nbnet.kv`: how the copies of a model on several contexts agree."""

from . import _sync_norm  # registers the operator
from ._creation import create
from ._local import KVStore
from .base import KVStoreBase, TestStore
