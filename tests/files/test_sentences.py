"""BucketSentenceIter gives every word with the word after it."""

import itertools

import pytest

import nbnet as mx


@pytest.mark.parametrize("buckets", [None, [2, 4], [3, 20]])
def test_no_sentence_is_left_out(buckets):
    words = itertools.count(1)
    text = [list(itertools.islice(words, length)) for length in (2, 2, 2, 3, 4, 9, 11)]
    found = []
    for batch in mx.rnn.BucketSentenceIter(text, 2, buckets, invalid_label=0):
        data, label = (each[0].asnumpy()[: 2 - batch.pad] for each in (batch.data, batch.label))
        assert data[:, 0].all() and batch.data[0].shape == (2, batch.bucket_key)
        found += [pair for pair in zip(data.flat, label.flat, strict=True) if pair[1]]
    assert sorted(found) == [pair for each in text for pair in itertools.pairwise(each)]
