"""Write docs/operators.md and the type stubs from the definitions of the operators.

python -m tools.write_interface [--check]
"""

import argparse
import sys
from pathlib import Path

from . import operator_reference, stubs

ROOT = Path(__file__).parents[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only say which files are stale")
    is_check = parser.parse_args().check
    wanted = {"docs/operators.md": operator_reference.page(), **stubs.files()}
    stale = [
        name
        for name, text in wanted.items()
        if not (ROOT / name).exists() or (ROOT / name).read_text("utf-8") != text
    ]
    if is_check and stale:
        sys.exit(f"Stale: {', '.join(stale)}. Run python -m tools.write_interface")
    for name in stale:
        (ROOT / name).write_text(wanted[name], "utf-8")


if __name__ == "__main__":
    main()
