"""What dispatch needs of a plan: the work of one callee on one device and one list of specs."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ..ir.site import Site
from ..ir.spec import Device, Spec
from .array import Array, Handle
from .derivative import Derivative
from .tape import Link

H = TypeVar("H", bound=Handle)
Links = list[Link | None] | None  # of the inputs, or None unless recording
Invoke = Callable[..., Sequence[Any]]  # `dispatch.invoke`, for what is built on it and used by it


class Plan:
    device: Device
    visible: int  # how many of its results the caller gets
    # See InSteps: `steps(invoke, callee, inputs, kind, out, device, site)`.
    steps: Callable[..., Sequence[Any]] | None = None

    def run(
        self,
        callee: Any,
        arrays: list[Array],
        links: Links,
        out: Sequence[Handle] | None,
        view_at: int | None,
        serial: int,
        site: Site,
    ) -> list[Array]:
        """Push the work, and return the results, followed by what else backward needs."""
        raise NotImplementedError

    def derivative(self, callee: Any, links: list[Link | None]) -> Derivative:
        raise NotImplementedError

    def is_flat(self, callee: Any, links: list[Link | None]) -> bool:
        """Whether it is known that no input can get a gradient."""
        return False

    def output_specs(self, callee: Any, arrays: Sequence[Array], site: Site) -> Sequence[Spec]:
        """For a dry run."""
        raise NotImplementedError


class InSteps(Plan):
    """The plan of a call that is made of other calls, each with a plan and an entry of its own."""

    def __init__(self, steps: Callable[..., Sequence[Any]], device: Device) -> None:
        self.steps, self.device = steps, device
