"""One row of a depthwise convolution's output, a few pixels at a time in the registers."""

from dataclasses import dataclass

from .code import Code, Numbers, Variable, Word
from .formulas import Epilogue, Finisher, Piece
from .jit import Routine

PIXELS = WIDEST_SPAN = 7  # their sums, that many weights and an input fit 16 registers
MOST_TAPS = 1024
# The words for each span of taps: the addresses of its row of the input and of its first weight,
# and the column that its first tap reads for the first output.
ROW, WEIGHTS, SHIFT, SPAN_WORDS = range(4)


@dataclass(frozen=True)
class DepthwiseRow(Routine):
    """The taps come in runs of `span` along a row, whose neighbouring windows share their loads."""

    span: int
    stride: int
    dilate: int
    epilogue: Epilogue | None = None

    def emit(
        self, code: Code, spans: Word, count: Word, breadth: Word, channels: Word, bias: Word,
        zeros: Word, y: Word, width: Word, table: Word,
    ) -> None:  # fmt: skip
        """The input is `breadth` pixels wide, and a pixel outside it is read from `zeros`."""
        finisher, readers = Finisher(code, self.epilogue, table), self._readers()
        sources = Numbers.on_stack(code, 2 * (MOST_TAPS // self.span) * len(readers)).address
        for left in code.range(0, width, PIXELS):
            for span in code.range(0, count):
                words = spans + span * (8 * SPAN_WORDS)
                row, start = words[ROW].numbers(), words[SHIFT] + left * self.stride
                is_inner = code.builder.and_(start >= 0, start + max(readers) < breadth)
                for is_plain in code.both_ways(is_inner):
                    for i, offset in enumerate(readers):
                        source = (row + start * channels + channels * offset).address
                        if not is_plain:
                            is_inside = code.builder.and_(
                                start >= -offset, start + offset < breadth
                            )
                            source = code.choose(is_inside, source, zeros)
                        sources[span * len(readers) + i] = source
            for c, rest in code.vectors(0, channels):
                term = (code.choose(bias != 0, bias, zeros).numbers() + c).load(rest)
                sums = [Variable(term) for _ in range(PIXELS)]
                for span in code.range(0, count):
                    first = spans[span * SPAN_WORDS + WEIGHTS].numbers() + c
                    weights = [(first + channels * k).load(rest) for k in range(self.span)]
                    for i, pairs in enumerate(readers.values()):
                        x = (sources[span * len(readers) + i].numbers() + c).load(rest)
                        for pixel, k in pairs:
                            sums[pixel].now = x.times_plus(weights[k], sums[pixel].now)
                out, totals = y.numbers() + left * channels + c, [[each.now] for each in sums]
                ways = code.both_ways(width - left >= PIXELS) if rest is None else [False]
                for is_whole in ways:
                    if is_whole:
                        pixels = enumerate(totals)
                        finisher.store([Piece(x, out + channels * n, c) for n, [x] in pixels])
                    else:
                        for n, [x] in code.first_rows(totals, width - left, in_a_loop=True):
                            finisher.store([Piece(x, out + channels * n, c, rest)])

    def _readers(self) -> dict[int, list[tuple[int, int]]]:
        """For each column of the input, the output pixels that read it and their taps."""
        found: dict[int, list[tuple[int, int]]] = {}
        for pixel in range(PIXELS):
            for k in range(self.span):
                found.setdefault(pixel * self.stride + k * self.dilate, []).append((pixel, k))
        return dict(sorted(found.items()))
