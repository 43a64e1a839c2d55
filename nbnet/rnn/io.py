"""Sentences as batches for a language model, grouped by length."""

import bisect
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .. import ndarray as nd
from .._core import ArgumentError
from ..io import DataBatch, DataDesc
from ..io._base import WholeBatches

__all__ = ["BucketSentenceIter", "encode_sentences"]


def encode_sentences(
    sentences: Iterable[Iterable[Any]],
    vocab: dict[Any, int] | None = None,
    invalid_label: int = -1,
    invalid_key: Any = "\n",
    start_label: int = 0,
    unknown_token: Any = None,
) -> tuple[list[list[int]], dict[Any, int]]:
    """Each sentence as a list of numbers, and the vocabulary that says which word is which.

    Without `vocab`, words are numbered from `start_label` as they come, skipping `invalid_label`.
    With it, a word that it lacks counts as `unknown_token`, or is an error if there is none.
    """
    known = {invalid_key: invalid_label} if vocab is None else vocab
    free = max(start_label, max((vocab or {}).values(), default=start_label - 1) + 1)

    def number(word: Any) -> int:
        nonlocal free
        if word not in known and vocab is not None:
            if unknown_token is None:
                raise ArgumentError(f"{word!r} is not in the vocabulary. Give an unknown_token.")
            word = unknown_token
        if word not in known:
            known[word] = free + (free == invalid_label)
            free = known[word] + 1
        return known[word]

    return [[number(word) for word in sentence] for sentence in sentences], known


def _pieces(words: Sequence[int], most: int) -> list[Sequence[int]]:
    """They overlap by a word, so that each word is still the label of the one before."""
    overlap = int(most > 1)
    starts = range(0, max(len(words) - overlap, 1), most - overlap)
    return [words[start : start + most] for start in starts]


class BucketSentenceIter(WholeBatches):
    """Shuffled batches of sentences, in which each word's label is the next word.

    Each sentence is padded with `invalid_label` to the next length in `buckets`, which is its
    batch's `bucket_key`. By default those are the lengths that can fill a batch, and the longest.
    A sentence that fits no bucket is cut into pieces, each starting with the last word of the one
    before. A bucket's last batch is filled with `pad` rows of `invalid_label`. `layout` is `'NT'`
    or `'TN'`.
    """

    def __init__(
        self,
        sentences: Sequence[Sequence[int]],
        batch_size: int,
        buckets: Sequence[int] | None = None,
        invalid_label: int = -1,
        data_name: str = "data",
        label_name: str = "softmax_label",
        dtype: Any = "float32",
        layout: str = "NT",
    ) -> None:
        if layout not in ("NT", "TN"):
            raise ArgumentError(f"layout is 'NT' or 'TN', not {layout!r}.")
        super().__init__(batch_size)
        counts = Counter(map(len, sentences))
        if not any(counts):
            raise ArgumentError("BucketSentenceIter needs at least one sentence with words in it.")
        usual = {n for n in counts if n and counts[n] >= batch_size}
        lengths = sorted(buckets or {*usual, max(counts)})
        groups: dict[int, list[Any]] = {length: [] for length in lengths}
        for sentence in sentences:
            for words in _pieces(sentence, lengths[-1]):
                length = lengths[bisect.bisect_left(lengths, len(words))]
                groups[length].append([*words, *[invalid_label] * (length - len(words))])
        self.buckets = [length for length in groups if groups[length]]
        self.data = [np.array(groups[length], dtype) for length in self.buckets]
        self.data_name, self.label_name, self.dtype = data_name, label_name, dtype
        self.invalid_label, self.layout = invalid_label, layout
        self.default_bucket_key = self.buckets[-1]
        self.provide_data, self.provide_label = self._described(self.default_bucket_key)
        self.idx = [
            (bucket, start)
            for bucket, rows in enumerate(self.data)
            for start in range(0, len(rows), batch_size)
        ]
        self.reset()

    def _described(self, length: int) -> list[list[DataDesc]]:
        shape = (self.batch_size, length) if self.layout == "NT" else (length, self.batch_size)
        return [[DataDesc(n, shape, layout=self.layout)] for n in (self.data_name, self.label_name)]

    def reset(self) -> None:
        """Shuffle the batches as `random.seed` decides, and their rows as NumPy's seed does."""
        random.shuffle(self.idx)
        for rows in self.data:
            np.random.shuffle(rows)
        self._remaining = iter(self.idx)

    def _fetch(self) -> DataBatch | None:
        if (place := next(self._remaining, None)) is None:
            return None
        bucket, start = place
        words = self.data[bucket][start : start + self.batch_size]
        pad = self.batch_size - len(words)
        words = np.pad(words, [(0, pad), (0, 0)], constant_values=self.invalid_label)
        following = np.full_like(words, self.invalid_label)
        following[:, :-1] = words[:, 1:]
        data, label = (
            [nd.array(x if self.layout == "NT" else x.T, dtype=self.dtype)]
            for x in (words, following)
        )
        length = self.buckets[bucket]
        return DataBatch(data, label, pad, None, length, *self._described(length))
