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
from torch.fx.experimental.proxy_tensor import get_proxy_mode
from torch.utils import _pytree as pytree

from ..._core import MXNetError, Source, Spec, UnsupportedError
from ..._frontend.warnings import warn
from ...gluon.block._snapshot import random_states
from .._forms import Form, flatten
from .._listing import Listing
from .failure import with_failing_step
from .outline import zeros
from .program import rule_name, translate
from .sizes import SYMBOLIC, UnknownFormulaError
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
        tracer = get_proxy_mode().tracer
        depth = len(tracer.module_stack)
        try:
            with torch.enable_grad(), watcher:
                result = self.module(*args, **keywords)
        except Exception as error:
            is_operators = watcher.failure is not None and watcher.failure.error is error
            if not (notes.stops_at_failure and is_operators) or _is_about_tracing(error):
                raise
            _forget_failure(tracer, depth)
            notes.failure = watcher.failure
            assert notes.failure is not None
            return list(filter(torch.is_tensor, pytree.tree_leaves(notes.failure.arguments)))
        notes.draws_in_python = random_states() != before
        notes.own_gradients = tuple(watcher.own_gradients)
        notes.output_form, outputs = flatten(result, torch.is_tensor, notes.as_plain)
        return outputs


def _forget_failure(tracer: Any, depth: int) -> None:
    """The tracer does not expect to go on after one: its modules are open, its node half made."""
    while len(tracer.module_stack) > depth:
        tracer.module_stack.popitem()
    last = [x for x in tracer.graph.nodes if isinstance(x.target, torch._ops.OpOverload)][-1:]
    if last and "val" not in last[0].meta:
        tracer.graph.erase_node(last[0])


class Notes:
    """What one trace finds beside its graph."""

    def __init__(self, form: Form) -> None:
        self.form, self.output_form = form, form
        self.stops_at_failure = self.draws_in_python = False
        self.failure: Failure | None = None
        self.own_gradients: tuple[str, ...] = ()
        self.left_out: set[str] = set()

    def as_plain(self, value: Any) -> Any:
        """What the block gives for a result that is no tensor. A size ties it to that size."""
        if isinstance(value, SYMBOLIC):
            return value.node.pytype(value)
        if isinstance(value, np.generic):
            return value.item()
        self.left_out.add(type(value).__name__)
        return None


def read(
    outline: Any, form: Form, specs: Sequence[Spec], free_axes: Sequence[range], training: bool
) -> Listing:
    """A Listing for as many sizes as PyTorch can vouch for."""
    flat = FlatModule(outline, form)
    flat.train(training)
    free = [dict.fromkeys(axes, torch.export.Dim.AUTO) for axes in free_axes]
    try:
        listing = _listing(flat, specs, (tuple(free),))
    except Exception as error:
        if isinstance(error, MXNetError) and not isinstance(error, UnknownFormulaError):
            raise
        listing = _for_these_sizes(flat, specs)
    if flat.notes.left_out and not training:
        kinds = ", ".join(sorted(flat.notes.left_out))
        warn(f"{type(outline).__name__} returns a {kinds}, for which the block gives None.")
    return listing


def _for_these_sizes(flat: FlatModule, specs: Sequence[Spec]) -> Listing:
    flat.notes.stops_at_failure = True
    try:
        return _listing(flat, specs, None)
    except Exception as error:
        if _is_about_tracing(error):
            raise _unreadable(flat, error) from error
        raise


def _is_about_tracing(error: Exception) -> bool:
    return type(error).__module__.startswith("torch.")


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


def _listing(flat: FlatModule, specs: Sequence[Spec], free: Any) -> Listing:
    inputs = tuple(zeros(*spec) for spec in specs)
    with _quietly(), _without_python_draws(flat):
        program = torch.export.export(flat, inputs, dynamic_shapes=free, strict=False)
        _untie_unused_buffers(program)
        program = program.run_decompositions(dict(_decompositions()))
    notes = flat.notes
    if program.graph_signature.user_inputs_to_mutate:
        warn(f"{type(flat.module).__name__} changes its input in place. The block does not.")
    listing = translate(program, flat.module, notes.output_form, notes.own_gradients)
    return with_failing_step(listing, notes.failure) if notes.failure else listing


def _untie_unused_buffers(program: Any) -> None:
    """Decomposing fails on a changed buffer that has two names, though only one is used."""
    paths = program.graph_signature.inputs_to_buffers
    for node in program.graph.find_nodes(op="placeholder"):
        if not node.users and paths.get(node.name) in program.state_dict:
            program.state_dict[paths[node.name]] = program.state_dict[paths[node.name]].clone()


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
