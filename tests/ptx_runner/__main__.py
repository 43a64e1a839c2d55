"""Runs Python with the stand-ins in place of CuPy. `--backwards` reverses the order of threads."""

import os
import sys
from pathlib import Path

here, arguments = Path(__file__).resolve().parent, sys.argv[1:]
if arguments[:1] == ["--backwards"]:
    os.environ["PTX_RUNNER_ORDER"] = arguments.pop(0).lstrip("-")
paths = [str(here / "stand_ins"), str(here.parents[1]), os.environ.get("PYTHONPATH")]
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
os.execv(sys.executable, [sys.executable, *arguments])
