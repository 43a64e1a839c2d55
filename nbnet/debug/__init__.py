"""The debugger: see a graph, record a run and step through it, and find what is wrong."""

from ._compare import Comparison, compare
from ._findings import Finding
from ._gradients import GradientCheck, check_gradients
from ._lookup import Watch
from ._patch import patch
from ._plot import LivePlot
from ._run import Run, record
from ._session import Session, start
from ._show import GraphView, show
from ._step import Read, Step, Write
from ._watch import History, TrainingFinding, load, watch

__all__ = [
    "Comparison",
    "Finding",
    "GradientCheck",
    "GraphView",
    "History",
    "LivePlot",
    "Read",
    "Run",
    "Session",
    "Step",
    "TrainingFinding",
    "Watch",
    "Write",
    "check_gradients",
    "compare",
    "load",
    "patch",
    "record",
    "show",
    "start",
    "watch",
]
