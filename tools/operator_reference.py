"""docs/operators.md, from the definitions of the operators."""

import inspect

import nbnet  # noqa: F401  (registers the operators)
from nbnet._core.ir.attributes import REQUIRED, to_text
from nbnet._core.ir.op import OPERATORS, Op

NAMESPACES = ("contrib", "linalg", "image", "random", "sparse")
INTRODUCTION = """\
# Operators

`python -m tools.write_interface` writes this page from the operators' definitions.

Each operator is a function of both `nd` and `sym`: its inputs come first, and then its attributes.
`nd` functions also take `out`, and `sym` functions `name` and `attr`. An attribute may be given
as a string, as JSON holds it. *Hints* are MXNet's tuning options, which are kept in JSON and have
no effect. Any other unknown attribute is an error.

Functions that are more than one operator, such as `contrib.foreach`, `random.normal` and
`contrib.adamw_update`, are described by `help()`.
"""


def public_names(kind: type[Op]) -> list[str]:
    """What users call it, below `nd` or `sym`."""
    names = []
    for name in (kind.name, *kind.aliases):
        space, _, rest = name[1:].partition("_")
        if not name.startswith("_"):
            names.append(name)
        elif space in NAMESPACES and not rest.startswith("pdf_"):
            names.append(f"{space}.{rest}")
    return names


def entry(kind: type[Op]) -> str:
    name, *others = public_names(kind)
    inputs = [f"*{kind.declared_inputs()[-1]}"] if kind.is_variadic() else kind.declared_inputs()
    attributes = {k: v for k, v in kind.attributes.items() if k[0] != "_" and k != "num_args"}
    lines = [f"### {name}", "", f"`{name}({', '.join([*inputs, *attributes])})`", ""]
    lines += [inspect.getdoc(kind) or "", ""]
    if attributes:
        lines += ["| Attribute | Takes | Default |", "|---|---|---|"]
        for key, (_, expects, default, _) in attributes.items():
            shown = "required" if default is REQUIRED else f"`{to_text(default)}`"
            lines.append(f"| `{key}` | {expects} | {shown} |")
        lines.append("")
    states = [each for each in kind.states if each in inputs]
    notes = {"Also called": others, "Changes": states, "Hints": kind.hints}
    for label, words in notes.items():
        if words:
            lines += [f"{label}: {', '.join(f'`{word}`' for word in words)}.", ""]
    return "\n".join(lines)


def page() -> str:
    kinds = {k for k in OPERATORS.values() if public_names(k)}
    sections: dict[str, list[str]] = {space: [] for space in ("", *NAMESPACES)}
    for kind in sorted(kinds, key=lambda kind: (public_names(kind)[0].lower(), kind.name)):
        sections[public_names(kind)[0].rpartition(".")[0]].append(entry(kind))
    parts = [INTRODUCTION]
    for space, entries in sections.items():
        parts += [f"## {space or 'nd and sym'}\n", *entries]
    return "\n".join(parts)
