"""`watch`: a whole training run, with its statistics, its findings and a log to rewind.

`_scribe` logs calls, a page for each iteration, and `_shelf` keeps the pages within the budget.
All else is learnt by `_replay` of that log, so the training itself runs as it does unwatched.
"""

from ._finding import TrainingFinding
from ._history import History
from ._loading import load
from ._watching import watch

__all__ = ["History", "TrainingFinding", "load", "watch"]
