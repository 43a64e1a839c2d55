"""Reads the `.txt` files here: one expression a line, in the names of `tools.py`.

`{a|b}` stands for each of its alternatives in turn, and `{0}` repeats the first such choice.
"""

import itertools
import re
from pathlib import Path

FOLDER = Path(__file__).parent
RESULTS = FOLDER / "mxnet.json.xz"
_CHOICE = re.compile(r"\{([^{}]*\|[^{}]*)\}")


def expand(line):
    parts = _CHOICE.split(line)
    for choice in itertools.product(*(part.split("|") for part in parts[1::2])):
        pieces = list(parts)
        pieces[1::2] = choice
        yield re.sub(
            r"\{(\d)\}", lambda found, choice=choice: choice[int(found[1])], "".join(pieces)
        )


def lines():
    """Each line's place, and its cases."""
    for path in sorted(FOLDER.glob("*.txt")):
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if line and not line.startswith("#"):
                yield f"{path.stem}:{number}", list(expand(line))
