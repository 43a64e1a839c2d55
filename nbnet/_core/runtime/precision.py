"""The mixed precision that the process has asked for, and calls of single operators in it."""

from collections.abc import Sequence

from ..ir.dtype import FLOAT32
from ..ir.op import Op, make
from ..ir.site import Site
from ..ir.spec import Device
from ..passes.precision import Precision
from .array import Handle
from .plan import H, InSteps, Invoke


class Setting:
    precision: Precision | None = None


def in_half(precision: Precision, narrowed: Sequence[int], device: Device) -> InSteps:
    """The plan of a product whose inputs at `narrowed` are cast first."""
    down, up = make("amp_cast", dtype=precision.half), make("amp_cast", dtype=FLOAT32)

    def steps(
        invoke: Invoke, op: Op, inputs: Sequence[Handle], kind: type[H], out: Sequence[H] | None,
        device: Device, site: Site,
    ) -> Sequence[H]:  # fmt: skip
        taken = list(inputs)
        for index in narrowed:
            [taken[index]] = invoke(down, [taken[index]], kind, site=site)
        results = enumerate(invoke(op, taken, kind, site=site))
        return [invoke(up, [x], kind, out and [out[i]], site=site)[0] for i, x in results]

    return InSteps(steps, device)
