"""One row of a depthwise convolution's output, a few pixels at a time in the registers."""

from dataclasses import dataclass

from .code import Code, Numbers, Variable, Word
from .formulas import Epilogue, Finisher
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
                for i, column in enumerate(start + each for each in readers):
                    is_inside = code.builder.and_(column >= 0, column < breadth)
                    inside = (row + column * channels).address
                    sources[span * len(readers) + i] = code.choose(is_inside, inside, zeros)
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
                totals = [[each.now] for each in sums]
                for n, [value] in code.first_rows(totals, width - left, rest is not None):
                    finisher.store(value, y.numbers() + (left + n) * channels + c, c, rest)
            for done in code.range(left, code.least(width, left + PIXELS)):
                finisher.complete(y.numbers() + done * channels, code.word(0), channels)

    def _readers(self) -> dict[int, list[tuple[int, int]]]:
        """For each column of the input, the output pixels that read it and their taps."""
        found: dict[int, list[tuple[int, int]]] = {}
        for pixel in range(PIXELS):
            for k in range(self.span):
                found.setdefault(pixel * self.stride + k * self.dilate, []).append((pixel, k))
        return dict(sorted(found.items()))
