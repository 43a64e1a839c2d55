"""The core's face for watching the engine, and for giving it work that is no operator."""

from .backends.kernel import Kernel, Memory, aligned
from .passes.memory import Why
from .runtime.events import (
    COMMUNICATION,
    FIRST_STREAM,
    Access,
    Dependency,
    Hazard,
    Launched,
    Observer,
    Operation,
    Silent,
    notice,
)
from .runtime.job import Failure, Job
from .runtime.meeting import deliver, sum_over_contexts

__all__ = [
    "Access",
    "COMMUNICATION",
    "Dependency",
    "FIRST_STREAM",
    "Failure",
    "Hazard",
    "Job",
    "Kernel",
    "Launched",
    "Memory",
    "Observer",
    "Operation",
    "Silent",
    "Why",
    "aligned",
    "deliver",
    "notice",
    "sum_over_contexts",
]
