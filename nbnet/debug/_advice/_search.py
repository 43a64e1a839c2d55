"""Trying changes on the whole graph, the likeliest first."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ..._core import Cause, InferenceError, MXNetError
from ..._core.graphs import Node, Value
from . import _arguments, _layouts, _losses, _operands, _pytorch, _windows
from ._axes import Axes
from ._edits import Edit
from ._graphs import FIRST_CALL, Case, Shaped, argument_of, causes, kind, layer_of, shapes_of

Proposer = Callable[[Case, Axes], Iterator[list[Edit]]]

# What the author wrote is taken as meant, and a default as overlooked. So layouts and axes come
# before sizes, which could be made to fit almost anything. The first line with a fix is the last
# that is tried. Each proposer gives one fix at most.
_FOR_SHAPES: Sequence[Sequence[Proposer]] = (
    [_losses.swapped_arguments],
    [_losses.cross_entropy],
    [_losses.softmax_output],
    [_layouts.data_layout],
    [_layouts.misplaced_features],
    [_layouts.batch_first],
    [_layouts.state_size],
    [_arguments.recurrent_size],
    [_layouts.dense_on_sequences, _layouts.one_row_a_sample],
    [_layouts.sequence_summary],
    [_operands.kept_axes],
    [_arguments.wrong_axis],
    [_arguments.wrong_reshape],
    [_arguments.wrong_transpose],
    [_operands.products],
    [_operands.broadcasting],
    [_operands.missing_axes],
    [_operands.transposed_operand],
    [_losses.label_form],
    [_windows.padding],
    [_windows.whole_pooling],
    [_windows.odd_sizes],
    [_windows.missing_stride],
    [_windows.projection, _windows.spare_stride],
    [_arguments.input_size],
    [_arguments.output_size, _arguments.other_output_size],
    [_windows.cropping],
)
_FOR_PYTORCH: Sequence[Sequence[Proposer]] = (
    [_pytorch.input_layout],
    [_pytorch.padding],
    [_pytorch.input_size],
)
_NODES_TO_INFER = 20_000  # in all trials together, which is a few seconds


class Found(NamedTuple):
    edits: list[Edit]
    outdates_sizes: bool  # layers have taken sizes from a first call that will now be another


class Search:
    def __init__(self) -> None:
        self._allowance = _NODES_TO_INFER

    def run(self, case: Case) -> list[Found]:
        axes = Axes(case)
        for proposers in _proposers(case):
            results = (self._first_fix(case, axes, each) for each in proposers)
            if found := [each for each in results if each is not None]:
                return found
        return []

    def _first_fix(self, case: Case, axes: Axes, propose: Proposer) -> Found | None:
        """A mistake that the graph repeats further on is mended there too, in the same way."""
        edits: list[Edit] = []
        while True:
            partial = None
            for proposal in propose(case, axes):
                outcome = self._try(case, proposal)
                if isinstance(outcome, Found):
                    return outcome._replace(edits=edits + proposal)
                partial = partial or (outcome and (outcome, proposal))
            if not partial:
                return None
            case, axes, edits = partial[0], Axes(partial[0]), edits + partial[1]

    def _try(self, case: Case, edits: list[Edit]) -> Found | Case | None:
        """A Case if the changes mend this conflict, and the graph has another one later."""
        if self._allowance <= 0:
            return None
        self._allowance -= len(case.graph.nodes)
        changes = {node: change for edit in edits for node, change in edit.changes.items()}
        if len(set(map(_pytorch.is_from_pytorch, (case.node, *changes)))) > 1:
            return None  # it is worded for the other framework
        later = None
        try:
            graph, copies = case.changed(changes, _freed_by(case, edits))
        except MXNetError:  # an attribute that the operator refuses
            return None
        node = copies[Value(case.node)].node
        try:
            specs = shapes_of(graph)
        except InferenceError as error:
            conflict = error._conflict
            if conflict is None or conflict.node not in graph.nodes:
                return None
            if conflict.node.serial <= node.serial:
                return None
            specs, later = conflict.specs, Case(conflict, case.roots, case.uses_np)
        except MXNetError:
            return None
        changed = Shaped(graph, specs, node)
        touched = {copies[Value(each)].node for each in changes}
        if case.conflict.kind == "shape" and not _keeps_meaning(changed, touched):
            return None
        sized = (each for each in case.graph.inputs if _has_first_size(each))
        differs = (case.shape(v) != changed.shape(copies[v]) for v in map(Value, sized))
        return later or Found(edits, any(differs))


def _proposers(case: Case) -> Sequence[Sequence[Proposer]]:
    is_of_shapes = case.conflict.kind == "shape"
    if _pytorch.is_from_pytorch(case.node):
        return _FOR_PYTORCH if is_of_shapes else []
    return _FOR_SHAPES if is_of_shapes else [[_operands.types]]


def _has_first_size(variable: Node) -> bool:
    return any(cause.text == FIRST_CALL for cause in causes(variable).values())


def _freed_by(case: Case, edits: list[Edit]) -> Callable[[Node, Cause], bool]:
    """Whether a size of a parameter would be found anew, once the layers are made again."""
    layers = [(layer_of(edit.remade), edit.arguments) for edit in edits if edit.remade]
    changed = {
        (each._label.name, argument)
        for layer, arguments in layers
        for each in layer.collect_params().values()
        for argument in arguments
    }
    is_new = not case.keeps_first_sizes()

    def freed(variable: Node, cause: Cause) -> bool:
        if cause.text == FIRST_CALL:
            return is_new
        return (variable.name, argument_of(cause)) in changed

    return freed


def _keeps_meaning(changed: Shaped, touched: set[Node]) -> bool:
    """Whether, from the changes to the old conflict, every axis is used as what it is."""
    axes, after = Axes(changed), set(touched)
    for node in reversed(changed.upstream):
        if node in touched or any(value.node in after for value in node.inputs):
            after.add(node)
            if axes.is_misused(node):
                return False
        elif kind(node) == "reshape" and axes.mixes_samples(node):
            return False
    shapes = [changed.shape(value) for value in changed.node.inputs]
    if kind(changed.node) == "arithmetic":  # (N, 1) and (M,) fit too, but as every pair
        return math.prod(changed.shape(Value(changed.node))) == max(map(math.prod, shapes))
    return changed.specs[Value(changed.node)].shape_known
