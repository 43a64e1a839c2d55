"""Tracing a module for one kind of call."""

import contextlib
import functools
import io
import logging
import random
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from ..._core import MXNetError, Source, Spec, UnsupportedError
from ..._frontend.warnings import warn
from ...gluon.block._snapshot import random_states
from .._forms import Form, flatten
from .._listing import Listing
from .failure import with_failing_step
from .outline import zeros
from .program import rule_name, translate
from .sizes import UnknownFormulaError
from .watcher import Failure, Watcher, is_models


class FlatModule(torch.nn.Module):
    """From tensors to tensors. If an operator fails, it gives that operator's inputs."""

    def __init__(self, module: torch.nn.Module, form: Form) -> None:
        super().__init__()
        self.module = module
        self.notes = Notes(form)

    def forward(self, *tensors: torch.Tensor) -> list[torch.Tensor]:
        notes, watcher = self.notes, Watcher(self.module)
        (args, keywords), before = notes.form.filled(iter(tensors)), random_states()
        try:
            with torch.enable_grad(), watcher:
                result = self.module(*args, **keywords)
        except Exception as error:
            if not notes.stops_at_failure or not watcher.failure:
                raise
            if watcher.failure.error is not error:
                raise
            notes.failure = watcher.failure
            return list(filter(torch.is_tensor, pytree.tree_leaves(notes.failure.arguments)))
        notes.draws_in_python = random_states() != before
        notes.own_gradients = tuple(watcher.own_gradients)
        notes.output_form, outputs = flatten(result, torch.is_tensor, notes.leave_out)
        return outputs


class Notes:
    """What one trace finds beside its graph."""

    def __init__(self, form: Form) -> None:
        self.form, self.output_form = form, form
        self.stops_at_failure = self.draws_in_python = False
        self.failure: Failure | None = None
        self.own_gradients: tuple[str, ...] = ()
        self.left_out: set[str] = set()

    def leave_out(self, value: Any) -> None:
        self.left_out.add(type(value).__name__)


def read(outline: Any, form: Form, specs: Sequence[Spec], training: bool) -> Listing:
    """A Listing for as many sizes as PyTorch can vouch for."""
    flat = FlatModule(outline, form)
    flat.train(training)
    inputs = tuple(zeros(*spec) for spec in specs)
    free = [dict.fromkeys(range(each.ndim), torch.export.Dim.AUTO) for each in inputs]
    try:
        listing = _listing(flat, inputs, (tuple(free),))
    except Exception as error:
        if isinstance(error, MXNetError) and not isinstance(error, UnknownFormulaError):
            raise
        listing = _for_these_sizes(flat, inputs)
    if flat.notes.left_out and not training:
        kinds = ", ".join(sorted(flat.notes.left_out))
        warn(f"{type(outline).__name__} returns a {kinds}, for which the block gives None.")
    return listing


def _for_these_sizes(flat: FlatModule, inputs: tuple[Any, ...]) -> Listing:
    try:
        return _listing(flat, inputs, None)
    except MXNetError:
        raise
    except Exception as error:
        problem = error
    if type(problem).__module__.startswith("torch."):
        raise _unreadable(flat, problem) from problem
    flat.notes.stops_at_failure = True
    return _listing(flat, inputs, None)


def _unreadable(flat: FlatModule, error: Exception) -> MXNetError:
    name, mode = type(flat.module).__name__, "training" if flat.training else "prediction"
    reason = str(error).strip().partition("\n")[0]
    if type(error).__name__ == "GuardOnDataDependentSymNode":
        reason = "its Python code decides by the values of a tensor"
        reason += ", as `layerdrop` does unless it is 0" * flat.training
    place, trace = "", error.__traceback__
    while trace is not None:
        code = trace.tb_frame.f_code
        if is_models(code.co_filename):
            place = f" at {Source(code.co_filename, trace.tb_lineno)}"
        trace = trace.tb_next
    return UnsupportedError(f"torch.export cannot read {name} in {mode}{place}: {reason}.")


def _listing(flat: FlatModule, inputs: tuple[Any, ...], free: Any) -> Listing:
    with _quietly(), _without_python_draws(flat):
        program = torch.export.export(flat, inputs, dynamic_shapes=free, strict=False)
        program = program.run_decompositions(dict(_decompositions()))
    notes = flat.notes
    listing = translate(program, flat.module, notes.output_form, notes.own_gradients)
    return with_failing_step(listing, notes.failure) if notes.failure else listing


@functools.cache
def _decompositions() -> dict[Any, Any]:
    """Down to the core ATen set, but for what nbnet has a rule for."""
    table = torch.export.default_decompositions().materialize()
    return {operator: rule for operator, rule in table.items() if rule_name(operator) is None}


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """PyTorch prints graphs and tracebacks for failures that are then raised anyway."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)


@contextlib.contextmanager
def _without_python_draws(flat: FlatModule) -> Iterator[None]:
    python, numpy = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
    if flat.notes.draws_in_python:
        raise UnsupportedError(
            f"{type(flat.module).__name__} draws random numbers from Python or NumPy, which would "
            "be the same in every call. Draw them with torch, or turn that part off."
        )
