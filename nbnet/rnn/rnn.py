"""Checkpoints that hold an array for each gate, so that fused and unfused cells can load them."""

from collections.abc import Callable
from typing import Any

from .. import callback, model
from .. import symbol as sym

__all__ = ["do_rnn_checkpoint", "load_rnn_checkpoint", "rnn_unroll", "save_rnn_checkpoint"]


def _each(cells: Any, method: str, arg_params: Any) -> Any:
    for cell in cells if isinstance(cells, list | tuple) else [cells]:
        arg_params = getattr(cell, method)(arg_params)
    return arg_params


def save_rnn_checkpoint(
    cells: Any, prefix: Any, epoch: int, symbol: Any, arg_params: Any, aux_params: Any
) -> None:
    """`model.save_checkpoint`, with the weights of a cell or a list of cells unpacked."""
    unpacked = _each(cells, "unpack_weights", arg_params)
    model.save_checkpoint(prefix, epoch, symbol, unpacked, aux_params)


def load_rnn_checkpoint(cells: Any, prefix: Any, epoch: int) -> tuple[Any, Any, Any]:
    """`model.load_checkpoint`, with the weights packed as `cells` need them."""
    symbol, arg_params, aux_params = model.load_checkpoint(prefix, epoch)
    return symbol, _each(cells, "pack_weights", arg_params), aux_params


def do_rnn_checkpoint(cells: Any, prefix: Any, period: int = 1) -> Callable[..., None]:
    """`callback.do_checkpoint`, with the weights unpacked."""
    save = callback.do_checkpoint(prefix, period)

    def unpack_and_save(epoch: int, symbol: Any, arg_params: Any, aux_params: Any) -> None:
        save(epoch, symbol, _each(cells, "unpack_weights", arg_params), aux_params)

    return unpack_and_save


def rnn_unroll(
    cell: Any,
    length: int,
    inputs: Any = None,
    begin_state: Any = None,
    input_prefix: str = "",
    layout: str = "NTC",
) -> Any:
    """The older form of `cell.unroll`. Without `inputs`, each step gets a variable."""
    if inputs is None:
        inputs = [sym.var(f"{input_prefix}t{step}_data") for step in range(length)]
    return cell.unroll(length, inputs, begin_state, layout)
