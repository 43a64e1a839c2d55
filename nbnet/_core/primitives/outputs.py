"""The names of outputs that have only a number."""

import functools

MAX_OUTPUTS = 100_000  # so that a damaged file cannot ask for billions


@functools.lru_cache(maxsize=64)
def numbered_outputs(count: int) -> tuple[str, ...]:
    """`output0`, `output1` and so on."""
    return tuple(f"output{index}" for index in range(count))


def plain_outputs(count: int) -> tuple[str, ...]:
    """As `numbered_outputs`, but a lone one is `output`."""
    return ("output",) if count == 1 else numbered_outputs(count)
