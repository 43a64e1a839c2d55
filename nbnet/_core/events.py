"""The core's face for watching the engine, and for giving it work that is no operator."""

from .backends.interrupts import interrupts_held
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
from .runtime.journal import BackwardPass, Invocation
from .runtime.meeting import deliver, sum_over_contexts
from .runtime.seeds import next_seed
from .runtime.storage import new_storage
from .runtime.tape import FREED, UNATTACHED, Entry

__all__ = [
    "Access",
    "BackwardPass",
    "COMMUNICATION",
    "Dependency",
    "Entry",
    "FIRST_STREAM",
    "FREED",
    "Failure",
    "Hazard",
    "Invocation",
    "Job",
    "Kernel",
    "Launched",
    "Memory",
    "Observer",
    "Operation",
    "Silent",
    "UNATTACHED",
    "Why",
    "aligned",
    "deliver",
    "interrupts_held",
    "new_storage",
    "next_seed",
    "notice",
    "sum_over_contexts",
]
