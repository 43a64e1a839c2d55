"""The debugger: see a graph, record a run and step through it, and find what is wrong."""

from ._findings import Finding
from ._run import Run, record
from ._show import GraphView, show
from ._step import Read, Step, Write

__all__ = ["Finding", "GraphView", "Read", "Run", "Step", "Write", "record", "show"]
