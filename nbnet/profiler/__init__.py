"""`mx.profiler`: the time of each operator, as a table or as a trace for Perfetto.

    mx.profiler.set_state("run")
    train_step(x, y)
    mx.profiler.set_state("stop")
    print(mx.profiler.dumps())

It listens to the same events as the debugger, on the thread that starts it. So that each can be
timed, operators run one by one and unfused.
"""

from ._control import (
    dump,
    dump_profile,
    dumps,
    pause,
    profiler_set_config,
    profiler_set_state,
    resume,
    set_config,
    set_state,
)
from ._marks import Counter, Domain, Event, Frame, Marker, Task

__all__ = [
    "Counter",
    "Domain",
    "Event",
    "Frame",
    "Marker",
    "Task",
    "dump",
    "dump_profile",
    "dumps",
    "pause",
    "profiler_set_config",
    "profiler_set_state",
    "resume",
    "set_config",
    "set_state",
]
