"""Operators that do not pass the general tests yet. One that passes has to be taken off."""

import pytest

UNFINISHED = {
    "derivatives": """
    """,
    "definition": """
    """,
}


def cases(test, names):
    expected = pytest.mark.xfail(strict=True)
    listed = UNFINISHED[test].split()
    return [pytest.param(name, marks=[expected] * (name in listed)) for name in names]
