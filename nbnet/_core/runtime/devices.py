"""Arrays and kernels that are on different devices. Nothing here runs until a GPU has been used."""

from collections.abc import Sequence
from typing import Any

from ..backends.kernel import Kernel
from ..backends.staging import Staged, Visitor, memory_of
from ..ir.errors import ArgumentError
from ..ir.spec import Device, format_shape
from .array import Array
from .storage import Storage


def check_together(who: str, names: Sequence[str], arrays: Sequence[Array], device: Device) -> None:
    """`arrays` must be in the memory of `device`."""
    homes = [memory_of(array.storage.device) for array in arrays]
    if all(home == memory_of(device) for home in homes):
        return

    def described(index: int) -> str:
        array = arrays[index]
        name = array.label.name if array.label else names[index]
        return f"`{name}` {format_shape(array.spec.shape)} on {array.storage.device}"

    stray = next(index for index, home in enumerate(homes) if home != memory_of(device))
    other = described(homes.index(memory_of(device))) if memory_of(device) in homes else None
    raise ArgumentError(
        f"{who} needs its arrays on one device, but has {described(stray)} and "
        f"{other or f'its result on {device}'}. Move one with as_in_context."
    )


def with_copies(
    kernel: Kernel, operands: Sequence[Any], reads: Sequence[Storage], writes: Sequence[Storage]
) -> Kernel:
    """`kernel`, able to run on `operands` wherever they are. Users' own mixing is refused earlier.

    Gradients cross devices this way, and so do the sums of a key-value store.
    """
    visitors = [
        Visitor(i, x.spec, x.storage.device, x.storage in reads, x.storage in writes)
        for i, x in enumerate(operands)
        if memory_of(x.storage.device) != kernel.device and not kernel.moves_itself
    ]
    return Staged(kernel, visitors, kernel.device) if visitors else kernel
