"""What to do about a shape or type error. Its text and its card both end with this.

A change is offered only if the whole graph then passes, with each axis still used as what it is.
"""

import traceback
from typing import Any, NamedTuple

from ..._core import InferenceError
from ..._core.graphs import Conflict, Node
from .._variables import users_variables, variables_of
from ._edits import Edit
from ._graphs import Case, layer_of
from ._search import Found, Search
from ._source import Patch, made_alongside, making_of

_NAMED = 4  # places in one sentence
_MAKE_ANEW = "Then make the model anew, since its layers have taken their sizes from this input."
_KEPT = "A layer keeps the size of its first input. For another size, make a new one."


class Fix(NamedTuple):
    text: str  # with code between backquotes
    patches: list[Patch]  # all that it changes in the user's code, or nothing
    nodes: list[Node]  # those that it changes


def fixes(error: InferenceError) -> list[Fix]:
    """At most two, of which either will do."""
    conflict = error._conflict
    # The operator at fault may be inside a subgraph, or have no inputs to change.
    if conflict is None or not conflict.graph or conflict.node not in conflict.graph.nodes:
        return []
    if conflict.fixes is None:
        conflict.fixes = []  # what stays if the search is cut short
        case = _case(error, conflict)
        found = Search().run(case) if conflict.node.inputs else []
        conflict.fixes = [_fix(case, each) for each in found]
    return conflict.fixes


def remark(error: InferenceError) -> str:
    """What can be said where there is no fix."""
    conflict = error._conflict
    if conflict is None or fixes(error):
        return ""
    is_settled = conflict.graph and Case(conflict, {}, uses_np=False).keeps_first_sizes()
    return _KEPT if is_settled else conflict.advice


def advice(error: InferenceError) -> list[str]:
    texts = [fix.text for fix in fixes(error)]
    return [*texts[:1], *(f"Or: {text}" for text in texts[1:]), *filter(None, [remark(error)])]


def variables_around(error: BaseException) -> list[tuple[str, Any]]:
    """The user's variables at the place of the error, innermost first."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    found = [each for frame in frames[::-1] for each in variables_of(frame)]
    found += users_variables(frames[0].f_back if frames else None)
    return [(name, value) for name, value in found if name != "self" and name[:1] != "_"]


def _case(error: InferenceError, conflict: Conflict) -> Case:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    passed = (value for frame in frames[1:] for value in list(frame.f_locals.values()))
    uses_np = any(getattr(type(value), "_follows_numpy", False) is True for value in passed)
    roots = {id(value): name for name, value in variables_around(error)}
    return Case(conflict, roots, uses_np)


def _fix(case: Case, found: Found) -> Fix:
    changed = {node for edit in found.edits for node in edit.changes}
    nodes = [node for node in case.graph.nodes if node in changed]
    return Fix(_words(found), _patches(case, found.edits), nodes)


def _words(found: Found) -> str:
    places: dict[str, list[str]] = {}
    for edit in found.edits:
        places.setdefault(edit.sentence, []).append(edit.place)
    sentences = [text.replace("{}", _listed(each), 1) for text, each in places.items()]
    is_made_anew = any(edit.remade for edit in found.edits)
    return " ".join([*sentences, *[_MAKE_ANEW] * (found.outdates_sizes and not is_made_anew)])


def _listed(places: list[str]) -> str:
    *first, last = dict.fromkeys(places)
    if len(first) > _NAMED:
        first, last = first[:_NAMED], f"{len(first) + 1 - _NAMED} more like them"
    return f"{', '.join(first)} and {last}" if first else last


def _patches(case: Case, edits: list[Edit]) -> list[Patch]:
    patches = list(dict.fromkeys(patch for edit in edits for patch in edit.patches or [None]))
    known = [patch for patch in patches if patch is not None]
    replaced = [(patch.file, patch.start) for patch in known if patch.start != patch.end]
    if len(known) < len(patches) or len(set(replaced)) < len(replaced):
        return []
    return [] if any(_reaches_others(case, edit, edits) for edit in edits) else known


def _reaches_others(case: Case, edit: Edit, edits: list[Edit]) -> bool:
    """Whether the line that it would change also makes layers that must stay as they are."""
    if edit.remade is None:
        return False
    alike = {
        layer_of(each.remade) for each in edits if each.remade and each.patches == edit.patches
    }
    others = set(made_alongside(case, edit.remade)) - alike
    nodes = {layer_of(node): node for node in case.graph.nodes if layer_of(node) in others}
    own = making_of(case, edit.remade)
    return any(making_of(case, node) is own for node in nodes.values())
