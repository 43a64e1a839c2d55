"""The tokens that label the axes of attention patterns."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from .._core import ArgumentError
from ._attention import Fused, SpeltOut
from ._names import dotted
from ._step import Step

Rows = list[list[str]]  # one for each sample, from the first on
Labels = list[str] | None


class Tokens(NamedTuple):
    queries: Rows
    keys: Rows | None  # if they are of another sequence
    within: str

    @staticmethod
    def checked(tokens: Any, keys: Any, within: Any) -> "Tokens":
        if not isinstance(within, str):
            raise ArgumentError(f"`within` is part of a block's path, not {within!r:.60}.")
        return Tokens(_rows(tokens), None if keys is None else _rows(keys), dotted(within))

    def are_for(self, step: Step) -> bool:
        return not self.within or f".{self.within}." in f".{dotted(step.block)}."

    def labels(self, pattern: Fused | SpeltOut, sample: int) -> tuple[Labels, Labels]:
        """Of the queries and the keys. Tokens of another length might be shifted, so give none."""
        queries, keys = pattern.sizes[2:]
        own, other = (_row(rows, sample) for rows in (self.queries, self.keys or self.queries))
        if pattern.is_causal and self.keys is None and queries <= keys <= len(own):
            return own[keys - queries : keys], own[:keys]  # what follows was not seen yet
        return own if len(own) == queries else None, other if len(other) == keys else None


def _row(rows: Rows, sample: int) -> list[str]:
    return rows[sample] if sample < len(rows) else []


def _rows(tokens: Any) -> Rows:
    items = _listed(tokens)
    rows = [items] if isinstance(items[0], str) else [_listed(each) for each in items]
    if not all(isinstance(each, str) for row in rows for each in row):
        raise _refusal(tokens)
    return [[str(each) for each in row] for row in rows]


def _listed(tokens: Any) -> list[Any]:
    is_list = isinstance(tokens, Iterable) and not isinstance(tokens, str | bytes)
    if not is_list or getattr(tokens, "ndim", 1) == 0 or not (items := list(tokens)):
        raise _refusal(tokens)
    return items


def _refusal(tokens: Any) -> ArgumentError:
    return ArgumentError(
        f"Tokens are a list of strings, or such a list for each sample, not {tokens!r:.60}. For "
        "token numbers, use [tokenizer.decode([each]) for each in ids]."
    )
