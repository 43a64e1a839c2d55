"""The viewer's scripts and style sheets, in the forms that each place needs."""

import functools
import graphlib
import re
from pathlib import Path

_STATIC = Path(__file__).with_name("static")
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(\w+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export (?!default)", re.MULTILINE)


@functools.cache
def _text(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")


@functools.cache
def script(entry: str) -> str:
    """`entry` and all that it imports as one module, so their top-level names must differ."""
    imports: dict[str, list[str]] = {}
    pending = [entry]
    while pending:
        if (name := pending.pop()) not in imports:
            imports[name] = _IMPORT.findall(_text(name))
            pending += imports[name]
    order = graphlib.TopologicalSorter(imports).static_order()
    return "\n".join(_EXPORT.sub("", _IMPORT.sub("", _text(name))) for name in order)


def styles(*names: str) -> str:
    return "".join(_text(f"{name}.css") for name in ("theme", *names))


@functools.cache
def light_styles(name: str) -> str:
    """A style sheet with the light theme written in, for programs that know no CSS variables."""
    first_rule = _text("theme.css").partition("}")[0]
    values = dict(re.findall(r"(--[\w-]+): (.*);", first_rule))

    def resolved(variable: re.Match[str]) -> str:
        return re.sub(r"light-dark\((.*), .*\)", r"\1", values[variable[1]])

    return re.sub(r"var\((--[\w-]+)\)", resolved, _text(f"{name}.css"))
