"""Setting the profiler up, starting and stopping it, and getting its results."""

import dataclasses
import json
import numbers
import os
from typing import Any

from .._core import ArgumentError, MXNetError, UnsupportedError, engine, suggestion, thread
from ._log import Settings, Totals, log

_COLUMNS = ("count", "total", "min", "max", "avg")
_UNITS = {"Time": "ms", "Memory": "kB"}


def set_config(**kwargs: Any) -> None:
    """Replace the settings. Those that are left out get their defaults.

    Args:
        filename: where `dump` writes the trace; `profile.json`.
        profile_symbolic, profile_imperative: time the operators of graphs, and of single calls.
        profile_memory: follow the bytes in use.
        profile_api: time Python's waits for the engine.
        profile_all: all four, whatever their own settings. Each of them is on by default.
        continuous_dump, dump_period: also write the trace every so many seconds, and at the end.
        aggregate_stats: keep the totals that `dumps` gives; on by default.
    """
    _check_process(kwargs.pop("profile_process", "worker"))
    known = [each.name for each in dataclasses.fields(Settings)]
    for name in kwargs:
        if name not in known:
            raise ArgumentError(f"The profiler has no setting `{name}`.{suggestion(name, known)}")
    settings = Settings(**kwargs)
    if not isinstance(settings.filename, str | os.PathLike):
        raise ArgumentError(f"`filename` must be a path, not {settings.filename!r:.60}.")
    if not isinstance(settings.dump_period, numbers.Real):
        raise ArgumentError(f"`dump_period` must be in seconds, not {settings.dump_period!r:.60}.")
    log.settings = settings


def set_state(state: str = "stop", profile_process: str = "worker") -> None:
    """`"run"` or `"stop"`. Either first waits for what has been pushed."""
    _check_process(profile_process)
    if state not in ("run", "stop"):
        raise ArgumentError(f"The profiler's state is 'run' or 'stop', not {state!r:.60}.")
    was_running = log.is_running
    _listen(state == "run", is_paused=False)
    if was_running and not log.is_running and log.settings.continuous_dump:
        log.write()


def pause(profile_process: str = "worker") -> None:
    """Leave out what happens from now until `resume`."""
    _check_process(profile_process)
    _listen(log.is_running, is_paused=True)


def resume(profile_process: str = "worker") -> None:
    """Listen again after `pause`."""
    _check_process(profile_process)
    _listen(log.is_running, is_paused=False)


def _listen(is_running: bool, is_paused: bool) -> None:
    scopes, wanted = thread.scopes, is_running and not is_paused
    if wanted and scopes.observer not in (None, log):
        raise MXNetError("The profiler cannot run inside debug.record(), whose Run has the times.")
    engine.drain()
    log.is_running, log.is_paused, log.stepwise = is_running, is_paused, wanted
    if wanted or scopes.observer is log:
        scopes.observer = log if wanted else None


def dump(finished: bool = True, profile_process: str = "worker") -> None:
    """Write the trace, which Perfetto opens. With `finished`, also stop, and start a new trace."""
    _check_process(profile_process)
    _listen(log.is_running and not finished, log.is_paused)
    log.write()
    if finished:
        log.events.clear()


def dumps(
    reset: bool = False, format: str = "table", sort_by: str = "total", ascending: bool = False
) -> str:
    """The count, total, least, most and mean of each name, as a `"table"` or as `"json"`.

    `sort_by` is `"count"`, `"total"`, `"min"`, `"max"` or `"avg"`. `reset` starts them afresh.
    """
    if format not in ("table", "json"):
        raise ArgumentError(f"`format` is 'table' or 'json', not {format!r:.60}.")
    if sort_by not in _COLUMNS:
        raise ArgumentError(f"`sort_by` is one of {', '.join(_COLUMNS)}, not {sort_by!r:.60}.")
    engine.drain()
    sections: dict[tuple[str, str], dict[str, Totals]] = {}
    rows = sorted(log.totals.items(), key=lambda row: getattr(row[1], sort_by))
    for (kind, category, name), totals in rows if ascending else rows[::-1]:
        sections.setdefault((kind, category), {})[name] = totals
    if reset:
        log.totals = {}
    if format == "table":
        ordered = sorted(sections, reverse=True)
        return "\n".join(_table(*key, sections[key]) for key in ordered)
    found: dict[str, Any] = {"Time": {}, "Memory": {}, "Unit": _UNITS}
    for (kind, category), named in sections.items():
        found.setdefault(kind, {})[category] = {
            name: {column.title(): getattr(totals, column) for column in _columns(kind)}
            for name, totals in named.items()
        }
    return json.dumps(found, indent=2)


def _columns(kind: str) -> list[str]:
    return [each for each in _COLUMNS if each != "total" or kind == "Time"]  # levels have no sum


def _table(kind: str, category: str, named: dict[str, Totals]) -> str:
    title = f"{category} ({_UNITS[kind]})" if kind in _UNITS else category
    width, columns = max(map(len, [title, *named])), _columns(kind)
    lines = [f"{title:{width}}" + "".join(f"{each:>13}" for each in columns)]
    lines.append("-" * len(lines[0]))
    for name, totals in named.items():
        cells = (f"{getattr(totals, each):13,.{3 * (each != 'count')}f}" for each in columns)
        lines.append(f"{name:{width}}{''.join(cells)}")
    return "\n".join(lines) + "\n"


def _check_process(profile_process: str) -> None:
    if profile_process != "worker":
        raise UnsupportedError(
            f"There is only the 'worker' process to profile, not {profile_process!r:.60}."
        )


def profiler_set_config(mode: str = "symbolic", filename: str = "profile.json") -> None:
    """The older form of `set_config`. `mode` is `"symbolic"` for graphs alone, or `"all"`."""
    if mode not in ("symbolic", "all"):
        raise ArgumentError(f"`mode` is 'symbolic' or 'all', not {mode!r:.60}.")
    set_config(filename=filename, profile_imperative=mode == "all")


def profiler_set_state(state: str = "stop") -> None:
    """The older name of `set_state`."""
    set_state(state)


def dump_profile() -> None:
    """The older name of `dump`."""
    dump()
