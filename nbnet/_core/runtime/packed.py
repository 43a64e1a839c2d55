"""Weights in the order in which a kernel reads them, kept until they are written to."""

import weakref

from ..backends.kernel import Kernel
from ..ir.site import Site
from ..ir.spec import Spec
from .array import Array
from .engine import engine
from .storage import Storage

# Beyond this many bytes of them for a graph, keeping them costs more than packing each time.
MOST_BYTES = 1 << 29
_of_operators: weakref.WeakSet[Storage] = weakref.WeakSet()  # which share that limit


def packed(weight: Array, packing: Kernel, site: Site) -> Array:
    storage, key = weight.storage, (weight.offset, packing)
    kept = (storage.packed or {}).get(key)
    if kept is not None and kept.storage.failure is None and storage.announces_writes:
        return kept
    made = Array.empty(Spec.of_bytes(packing.scratch), storage.device)
    engine.push(packing, [weight, made], (), [storage], [made.storage], (), site, None)
    storage.packed = {**(storage.packed or {}), key: made}
    return made


def is_used_again(weight: Array) -> bool:
    """Whether an operator has asked this before, since the weight was last written to."""
    storage = weight.storage
    if storage.packed is None:
        storage.packed = {}
        return False
    return storage.announces_writes


def packed_for_operator(weight: Array, packing: Kernel, site: Site) -> Array | None:
    """As `packed`, if there is room."""
    is_new = (weight.offset, packing) not in (weight.storage.packed or ())
    if is_new and sum(each.nbytes for each in _of_operators) + packing.scratch > MOST_BYTES:
        return None
    made = packed(weight, packing, site)
    if is_new:
        _of_operators.add(made.storage)
    return made
