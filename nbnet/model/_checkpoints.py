"""A checkpoint is two files: `prefix-symbol.json`, and `prefix-0001.params` for each epoch."""

import logging
from collections.abc import Mapping
from typing import Any, NamedTuple

from .. import ndarray as nd
from .. import symbol as sym
from .._core import FormatError
from .._core.formats import path_of, together
from ..ndarray import NDArray

Arrays = dict[str, NDArray]


class BatchEndParam(NamedTuple):
    """What a callback is told. `locals` holds the loop's variables, such as `data_batch`."""

    epoch: int
    nbatch: int
    eval_metric: Any
    locals: Any


def checkpoint_name(prefix: Any, epoch: int, extension: str = "params") -> str:
    return f"{path_of(prefix)}-{epoch:04d}.{extension}"


def write_params(
    fname: Any, arg_params: Mapping[str, NDArray], aux_params: Mapping[str, NDArray] | None
) -> None:
    groups = {"arg": arg_params, "aux": aux_params or {}}
    nd.save(fname, {f"{role}:{k}": v for role in groups for k, v in groups[role].items()})


def read_params(fname: Any) -> tuple[Arrays, Arrays]:
    saved, groups = nd.load(fname), dict[str, Arrays](arg={}, aux={})
    for key in saved:
        role, _, name = key.partition(":") if isinstance(key, str) else ("", "", "")
        if role not in groups:
            raise FormatError(
                f"{path_of(fname)} is not a checkpoint, whose names start with arg: or aux:. "
                "From Gluon, write one with export rather than save_parameters."
            )
        groups[role][name] = saved[key]
    return groups["arg"], groups["aux"]


def save_checkpoint(
    prefix: Any,
    epoch: int,
    symbol: Any,
    arg_params: Mapping[str, NDArray],
    aux_params: Mapping[str, NDArray] | None,
    remove_amp_cast: bool = True,
) -> None:
    """Save the parameters and auxiliary states, and the graph unless `symbol` is None."""
    with together():
        write_params(checkpoint_name(prefix, epoch), arg_params, aux_params)
        if symbol is not None:
            symbol.save(f"{path_of(prefix)}-symbol.json", remove_amp_cast=remove_amp_cast)
    logging.info('Saved checkpoint to "%s"', checkpoint_name(prefix, epoch))


def load_params(prefix: Any, epoch: int) -> tuple[Arrays, Arrays]:
    """The parameters and the auxiliary states of a checkpoint, each by name."""
    return read_params(checkpoint_name(prefix, epoch))


def load_checkpoint(prefix: Any, epoch: int) -> tuple[Any, Arrays, Arrays]:
    """The graph, the parameters and the auxiliary states of a checkpoint or an exported block."""
    return sym.load(f"{path_of(prefix)}-symbol.json"), *load_params(prefix, epoch)
