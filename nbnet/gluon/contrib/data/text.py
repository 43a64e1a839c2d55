"""Data sets for language models. A sample is a run of words, and the word after each."""

from collections import Counter
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from .... import ndarray as nd
from ...._core import ArgumentError
from ...._core.formats import decoded
from ....contrib.text.vocab import Vocabulary
from ..._download import cache_folder, fetch_unpacked
from ...data import Dataset

__all__ = ["WikiText2", "WikiText103"]

_END_OF_LINE = "<eos>"
_FILES = {
    "train": "wiki.train.tokens",
    "validation": "wiki.valid.tokens",
    "test": "wiki.test.tokens",
}


class WikiText2(Dataset):
    """Two million words of Wikipedia, collected by Merity and others (CC BY-SA).

    Args:
        root: the folder of the `.tokens` files, which are downloaded if they are missing.
        segment: `'train'`, `'validation'` or `'test'`.
        vocab: the Vocabulary that numbers the words. By default it is made from this segment.
        seq_len: the number of words in a sample. Words too few for a last one are in none.
    """

    _folder: ClassVar[str] = "wikitext-2"

    def __init__(
        self, root: Any = None, segment: str = "train", vocab: Any = None, seq_len: int = 35
    ) -> None:
        if segment not in _FILES or seq_len < 1:
            raise ArgumentError(f"segment must be one of {list(_FILES)}, and seq_len positive.")
        folder = Path(root or cache_folder("datasets", self._folder)).expanduser()
        if not (path := folder / _FILES[segment]).is_file():
            fetch_unpacked(self._folder, folder / f"{self._folder}-v1.zip", list(_FILES.values()))
        lines = [words for line in decoded(path).split("\n") if (words := line.split())]
        self._frequencies = Counter(word for words in lines for word in words)
        self._vocabulary = vocab or Vocabulary(self.frequencies, reserved_tokens=[_END_OF_LINE])
        text = self.vocabulary.to_indices([w for words in lines for w in (*words, _END_OF_LINE)])
        size = max(len(text) - 1, 0) // seq_len * seq_len
        self._data, self._label = (
            nd.array(np.reshape(text[start : start + size], (-1, seq_len)), dtype=np.int32)
            for start in (0, 1)
        )

    @property
    def vocabulary(self) -> Vocabulary:
        return self._vocabulary

    @property
    def frequencies(self) -> Counter[str]:
        """How often each word occurs."""
        return self._frequencies

    def __len__(self) -> int:
        return len(self._label)

    def __getitem__(self, idx: Any) -> Any:
        return self._data[idx], self._label[idx]


class WikiText103(WikiText2):
    """As WikiText2, with 103 million words."""

    _folder = "wikitext-103"
