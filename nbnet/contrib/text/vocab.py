"""Vocabulary: tokens and their numbers."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from ..._core import ArgumentError

__all__ = ["Vocabulary"]


class Vocabulary:
    """Numbers `unknown_token` as 0, then `reserved_tokens`, then those of `counter`.

    Those go from the commonest down, and alphabetically among equals. At most `most_freq_count`
    of them are taken, and none that occurs less than `min_freq` times.
    """

    def __init__(
        self,
        counter: Mapping[Any, int] | None = None,
        most_freq_count: int | None = None,
        min_freq: int = 1,
        unknown_token: Hashable = "<unk>",
        reserved_tokens: Sequence[Hashable] | None = None,
    ) -> None:
        special = dict.fromkeys([unknown_token, *(reserved_tokens or ())])
        if len(special) <= len(reserved_tokens or ()):
            raise ArgumentError("Reserved tokens must differ from each other and the unknown one.")
        if min_freq < 1:
            raise ArgumentError(f"min_freq must be at least 1, not {min_freq}.")
        if (most_freq_count or 0) < 0:
            raise ArgumentError(f"most_freq_count cannot be negative, but is {most_freq_count}.")
        ranked = sorted((-count, token) for token, count in (counter or {}).items())
        common = [token for count, token in ranked if -count >= min_freq and token not in special]
        self.unknown_token = unknown_token
        self.reserved_tokens = None if reserved_tokens is None else list(reserved_tokens)
        self.idx_to_token = [*special, *common[:most_freq_count]]
        self.token_to_idx = {token: index for index, token in enumerate(self.idx_to_token)}

    def __len__(self) -> int:
        return len(self.idx_to_token)

    def to_indices(self, tokens: Any) -> Any:
        """The number of a token, or of each in a list."""
        if isinstance(tokens, list):
            return [self.token_to_idx.get(token, 0) for token in tokens]
        return self.token_to_idx.get(tokens, 0)

    def to_tokens(self, indices: Any) -> Any:
        """The token of a number, or of each in a list."""
        if isinstance(indices, list):
            return [self.to_tokens(index) for index in indices]
        if not hasattr(indices, "__index__") or not 0 <= indices < len(self):
            raise ArgumentError(f"Tokens are numbered from 0 to {len(self) - 1}, not {indices!r}.")
        return self.idx_to_token[indices]
