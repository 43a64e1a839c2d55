"""`nbnet run`: a script that was written for MXNet."""

import argparse
import runpy
import sys
from pathlib import Path
from types import TracebackType
from typing import Any

from .. import compat


def add_to(commands: Any) -> None:
    summary = "run a script in which `import mxnet` gives nbnet"
    parser = commands.add_parser("run", help=summary, description="R" + summary[1:] + ".")
    parser.add_argument("--gpu-as-cpu", action="store_true", help="let gpu(i) mean cpu(i)")
    parser.add_argument("script", type=Path)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on to the script")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    script = str(arguments.script)
    folder = arguments.script.resolve(strict=True).parent
    sys.argv = [script, *arguments.arguments]
    sys.path.insert(0, str(folder))
    compat.install(gpu_as_cpu=arguments.gpu_as_cpu, numpy_aliases=True)
    try:
        runpy.run_path(script, run_name="__main__")
    except Exception as error:
        traceback = _from_script(error.__traceback__)
        sys.excepthook(type(error), error.with_traceback(traceback), traceback)
        raise SystemExit(1) from None


def _from_script(traceback: TracebackType | None) -> TracebackType | None:
    """Without the frames that started the script, as `python script.py` would show it."""
    while traceback and traceback.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
        traceback = traceback.tb_next
    return traceback
