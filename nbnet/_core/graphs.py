"""The core's face for building, inferring, rewriting and running graphs."""

from .ir.binding import Binding, example_binding
from .ir.collector import collector_paused
from .ir.conflict import Conflict, Side, is_layer
from .ir.families import Family
from .ir.graph import Graph, Node, Value, ancestors, masks_in, next_serial, postorder
from .ir.infer import (
    describe_unknown,
    infer,
    infer_fully,
    infer_outputs,
    infer_sizes,
    single_node_graph,
    typed,
)
from .ir.size import Size, Sizes, Whole, example_of
from .ir.wording import in_users_terms
from .passes.partition import BACKENDS, inline_subgraphs, partition, selector_of
from .passes.pipeline import Event, Options
from .passes.precision import PRODUCTS, Precision, in_precision
from .passes.routes import Routes
from .passes.unfold import unfold
from .runtime.control_flow import is_true, rows_of, stacked
from .runtime.function import GraphFunction
from .runtime.history import has_values, remember, values_of, without_values
from .runtime.steps import node_by_node, site_of, sized

__all__ = [
    "PRODUCTS",
    "Precision",
    "in_precision",
    "BACKENDS",
    "Binding",
    "Conflict",
    "Event",
    "Family",
    "Graph",
    "GraphFunction",
    "Node",
    "Options",
    "Routes",
    "Side",
    "Size",
    "Sizes",
    "Value",
    "Whole",
    "ancestors",
    "collector_paused",
    "describe_unknown",
    "example_binding",
    "example_of",
    "has_values",
    "in_users_terms",
    "infer",
    "infer_fully",
    "infer_outputs",
    "infer_sizes",
    "inline_subgraphs",
    "is_layer",
    "is_true",
    "masks_in",
    "next_serial",
    "node_by_node",
    "partition",
    "postorder",
    "remember",
    "rows_of",
    "selector_of",
    "single_node_graph",
    "site_of",
    "sized",
    "stacked",
    "typed",
    "unfold",
    "values_of",
    "without_values",
]
