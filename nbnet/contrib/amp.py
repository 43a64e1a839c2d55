"""Automatic mixed precision: products take their factors in a half type, and sum in float32.

Their results come back as float32, so all else in a program keeps its type.
"""

import contextlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .. import autograd, gluon
from .. import ndarray as nd
from .._core import FLOAT32, ArgumentError, UnsupportedError, as_dtype, here, set_precision, thread
from .._core.events import notice
from .._core.graphs import PRODUCTS, Precision, in_precision, infer
from .._core.operators import lookup
from ..symbol import Symbol

__all__ = [
    "convert_hybrid_block",
    "convert_model",
    "convert_symbol",
    "init",
    "init_trainer",
    "scale_loss",
    "unscale",
]

amp = sys.modules[__name__]  # for `from mxnet.contrib.amp import amp`

Names = Sequence[str] | None


def _precision(
    dtype: Any, narrow: Names, wide: Names, conditional: Any, excluded: Names = None
) -> Precision:
    if not (half := as_dtype(dtype)).is_half:
        raise ArgumentError(f"target_dtype must be float16 or bfloat16, not {half}.")
    if conditional:
        raise UnsupportedError(
            "nbnet has no conditional_fp32_ops: all but products work in float32 already."
        )
    more, fewer = ({lookup(name).name for name in names or ()} for names in (narrow, wide))
    return Precision(half, (PRODUCTS | more) - fewer, frozenset(excluded or ()))


def init(
    target_dtype: Any = "float16",
    target_precision_ops: Names = None,
    conditional_fp32_ops: Any = None,
    fp32_ops: Names = None,
) -> None:
    """Run all later products in `target_dtype`, imperative and hybridized.

    `target_precision_ops` names more operators to treat so, and `fp32_ops` some to leave alone.
    """
    set_precision(_precision(target_dtype, target_precision_ops, fp32_ops, conditional_fp32_ops))


class LossScaler:
    """A factor on the loss that keeps small gradients from vanishing in float16.

    It halves when a gradient overflows, and doubles after `patience` steps without that.
    """

    def __init__(self) -> None:
        self.loss_scale, self.patience, self._good_steps = 2.0**16, 2000, 0
        self.in_gradients = 1.0  # the factor that the present gradients have

    def accepts(self, gradients: Sequence[nd.NDArray]) -> bool:
        """Whether a step may be taken with these."""
        checks = [nd.all_finite(_stored(each)) for each in gradients]
        is_finite = all(check.asscalar() for check in checks)
        _tell_debugger(self, 1.0)
        self._good_steps = self._good_steps + 1 if is_finite else 0
        if not is_finite and self.loss_scale == 1:
            raise ArgumentError(
                "The gradients are NaN or infinite even with the loss unscaled. debug.record() "
                "finds where that began. If float16 overflowed, use amp.init('bfloat16')."
            )
        if not is_finite:
            self.loss_scale = max(self.loss_scale / 2, 1.0)
        elif self._good_steps % self.patience == 0:
            self.loss_scale = min(self.loss_scale * 2, 2.0**24)
        return is_finite


def _tell_debugger(scaler: LossScaler, scale: float) -> None:
    """So that it expects overflows, shows the loss unscaled, and can restore the scaler."""
    notice("loss_scale", here(), scale=scale)
    if (journal := thread.scopes.journal) is not None:
        journal.scaling(scaler, scale)


def _stored(gradient: Any) -> nd.NDArray:
    return gradient.as_nd_ndarray() if gradient.stype == "default" else gradient.data


def init_trainer(optimizer_or_trainer: gluon.Trainer) -> None:
    """Let a Trainer undo `scale_loss`, and skip each step whose gradients have overflowed."""
    if not isinstance(optimizer_or_trainer, gluon.Trainer):
        raise ArgumentError(f"init_trainer needs a Trainer, not {optimizer_or_trainer!r:.60}.")
    if optimizer_or_trainer._ranks is not None:
        raise UnsupportedError(
            "Processes cannot agree on skipping a step, so a distributed Trainer cannot scale its "
            "loss. Use amp.init('bfloat16'), which needs no scaling."
        )
    optimizer_or_trainer._amp_loss_scaler = LossScaler()


def _scaler_of(trainer: Any) -> LossScaler:
    if (scaler := getattr(trainer, "_amp_loss_scaler", None)) is None:
        raise ArgumentError("Call amp.init_trainer(trainer) first.")
    return scaler


@contextlib.contextmanager
def scale_loss(loss: Any, optimizer_or_trainer: gluon.Trainer) -> Iterator[Any]:
    """Gives `loss`, or each of a list of them, times the Trainer's scale, to call backward on."""
    scaler = _scaler_of(optimizer_or_trainer)
    scaler.in_gradients = scale = scaler.loss_scale
    _tell_debugger(scaler, scale)
    with autograd.record(train_mode=autograd.is_training()):
        is_list = isinstance(loss, list | tuple)
        scaled = [each.astype("float32") * scale for each in (loss if is_list else [loss])]
    yield scaled if is_list else scaled[0]


def unscale(optimizer_or_trainer: gluon.Trainer) -> None:
    """Take the scale out of the gradients now, as for clipping. Otherwise `step` does it."""
    scaler = _scaler_of(optimizer_or_trainer)
    with autograd.pause():
        for gradient in optimizer_or_trainer._gradients():
            gradient *= 1 / scaler.in_gradients
    scaler.in_gradients = 1.0


def convert_symbol(
    sym: Symbol,
    target_dtype: Any = "float16",
    target_dtype_ops: Names = None,
    fp32_ops: Names = None,
    conditional_fp32_ops: Any = None,
    excluded_sym_names: Names = None,
    cast_optional_params: bool = False,
) -> Symbol:
    """`sym` with casts around its products, but for the nodes in `excluded_sym_names`."""
    if cast_optional_params:
        raise UnsupportedError(
            "Under amp, parameters stay float32. To store them in a half type, use net.cast."
        )
    precision = _precision(
        target_dtype, target_dtype_ops, fp32_ops, conditional_fp32_ops, excluded_sym_names
    )
    graph = sym._graph()
    if unknown := precision.excluded - {node.name for node in graph.nodes}:
        raise ArgumentError(f"The graph has no node named `{min(unknown)}` to exclude.")
    specs = infer(graph, {}, FLOAT32)
    return type(sym)(in_precision(graph, precision, lambda value: specs[value].dtype).outputs)


def convert_model(
    sym: Symbol,
    arg_params: Mapping[str, Any],
    aux_params: Mapping[str, Any],
    *args: Any,
    **kwargs: Any,
) -> tuple[Symbol, Mapping[str, Any], Mapping[str, Any]]:
    """`convert_symbol`, with the parameters that go with its result."""
    return convert_symbol(sym, *args, **kwargs), arg_params, aux_params


def convert_hybrid_block(
    block: gluon.HybridBlock, *args: Any, ctx: Any = None, **kwargs: Any
) -> gluon.SymbolBlock:
    """A block on the same parameters, whose graph has been through `convert_symbol`.

    `block` must have been hybridized and called. With `ctx`, the parameters move there.
    """
    trace, params = block._traced("convert_hybrid_block"), block.collect_params()
    names = {each.name for each in trace.parameters}
    inputs = [Symbol(node.outputs) for node in trace.graph.inputs if node.name not in names]
    converted = gluon.SymbolBlock(convert_symbol(trace.symbol, *args, **kwargs), inputs, params)
    if ctx is not None:
        params.reset_ctx(ctx)
    return converted
