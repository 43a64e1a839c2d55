"""Filling in the source of a generated kernel."""

from collections.abc import Sequence


def filled(template: str, **lines: Sequence[str]) -> str:
    """`template`, with the lines of each name in place of a line that has only `{name}`."""
    source = []
    for line in template.splitlines():
        text = line.lstrip()
        indent = line[: len(line) - len(text)]
        source += [indent + each for each in lines[text[1:-1]]] if text[0] == "{" else [line]
    return "\n".join(source) + "\n"
