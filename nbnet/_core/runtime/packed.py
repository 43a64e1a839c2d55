"""Weights in the order in which a kernel reads them, kept until they are written to."""

from ..backends.kernel import Kernel
from ..ir.site import Site
from ..ir.spec import Spec
from .array import Array
from .engine import engine

# Beyond this many bytes of them for a graph, keeping them costs more than packing each time.
MOST_BYTES = 1 << 29


def packed(weight: Array, packing: Kernel, site: Site) -> Array:
    storage, key = weight.storage, (weight.offset, packing)
    kept = (storage.packed or {}).get(key)
    if kept is not None and kept.storage.failure is None and storage.announces_writes:
        return kept
    made = Array.empty(Spec.of_bytes(packing.scratch), storage.device)
    engine.push(packing, [weight, made], (), [storage], [made.storage], (), site, None)
    storage.packed = {**(storage.packed or {}), key: made}
    return made
