"""Key-value stores, as `nbnet.kv`: how the copies of a model on several contexts agree."""

from ._local import KVStore
from .base import KVStoreBase, create
