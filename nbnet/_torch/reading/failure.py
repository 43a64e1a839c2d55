"""The call that PyTorch refused, as a last step. nbnet's own operator then explains it."""

import contextlib
from typing import Any

import torch
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

from .._listing import Listing, Ref, Step, mapped
from .outline import numpy_type, zeros
from .program import arguments_of, rule_name
from .watcher import Failure


class _FirstOperator(TorchDispatchMode):
    call: Any = None

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.call = func, args, kwargs or {}
        raise StopIteration


def with_failing_step(listing: Listing, failure: Failure) -> Listing:
    """`listing` ends in the tensors that the failing call was given."""
    refs, outputs = dict[int, Ref](), iter(listing.outputs)

    def stand_in(tensor: torch.Tensor) -> torch.Tensor:
        blank = zeros(tuple(tensor.shape), numpy_type(tensor.dtype))
        refs[id(blank)] = next(outputs)
        return blank

    # In inference mode, operators such as `linear` reach a dispatch mode whole.
    with torch.inference_mode():
        args, keywords = pytree.tree_map_only(torch.Tensor, stand_in, failure.arguments)
        with contextlib.suppress(Exception), _FirstOperator() as first:
            failure.function(*args, **keywords)
    where = [failure.calls[-1][1] if failure.calls else "", str(failure.source or "")]
    place = ", ".join(filter(None, where))
    listing.failure = f"The module fails{f' at {place}' * bool(place)}: {failure.error}"
    if first.call is not None:
        target, args, keywords = first.call
        name = target._schema.name.partition("::")[2]
        if name.endswith("_") and hasattr(torch.ops.aten, name[:-1]):  # as for `x += y`
            target = getattr(getattr(torch.ops.aten, name[:-1]), target._overloadname, target)
        if rule := rule_name(target):
            args, keywords = arguments_of(target, args, keywords)
            args = mapped(lambda item: refs.get(id(item), item), args)
            step = Step(Ref("failure"), rule, args, keywords, failure.calls, failure.source)
            listing.steps.append(step)
            listing.outputs = [step.result]
    return listing
