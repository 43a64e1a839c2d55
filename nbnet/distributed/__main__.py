"""`mpiexec ... python -m nbnet.distributed train.py` joins the job, and then runs the script.

So a fault ends the job at once, even in the script's first line and on another machine.
"""

import os
import runpy
import sys

from . import rank


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit("usage: mpiexec -n RANKS python -m nbnet.distributed SCRIPT [ARGUMENTS]")
    rank()
    del sys.argv[0]
    if not sys.flags.safe_path:  # as `python SCRIPT` would have it
        sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0]))
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
