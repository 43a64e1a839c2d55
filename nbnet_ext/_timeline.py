"""What a notebook is sent to show a history, also while it is being made."""

import math
from typing import Any, NamedTuple

from nbnet.debug._viewable import Viewable

from ._layout import Document
from ._markup import join, tag
from ._packing import pack
from ._picture import image
from ._plot import plot

MIME = "application/vnd.nbnet.history+json"


class _Losses(NamedTuple):
    title: str
    curves: dict[str, list[tuple[float, float]]]


def _stored_forms(document: Document) -> dict[str, Any]:
    """Where the timeline cannot be drawn, it is a picture of the loss and a list of findings."""
    curves, found = {}, []
    for run in document["runs"]:
        for number, points in enumerate(run["curves"], 1):
            name = " ".join(filter(None, (run["name"], "loss", str(number) * (number > 1))))
            curves[name] = [(at, math.nan if loss is None else loss) for at, loss in points]
        found += [
            f"{each['kind']} at iteration {each['at']:,}: {each['evidence']} {each['advice']}"
            for each in run["findings"]
        ]
    picture = image(plot(_Losses("", curves)), document["title"])
    return {
        MIME: pack(document),
        "text/html": str(join(picture, [tag("p", "", each) for each in found])),
        "text/plain": "\n".join([f"<{document['title']}>", *found]),
    }


def timeline_bundle(subject: Viewable) -> Any:
    from ._widget import ViewerWidget

    forms = _stored_forms(subject._document())
    data, metadata = ViewerWidget(subject, forms[MIME])._repr_mimebundle_() or ({}, {})
    return (data | forms, metadata) if metadata else data | forms


class LiveTimeline:
    """It has a widget only at the end, since a kernel that trains answers no questions."""

    def __init__(self, subject: Viewable) -> None:
        from IPython import get_ipython
        from IPython.display import display

        self._subject, self._shell = subject, get_ipython()
        self._cell = self._shell.execution_count
        self._handle = display(self._so_far(), raw=True, display_id=True)

    @property
    def is_in_this_cell(self) -> bool:
        return self._cell == self._shell.execution_count

    def _so_far(self) -> dict[str, Any]:
        return _stored_forms(self._subject._document() | {"isTraining": True})

    def draw(self) -> None:
        self._handle.update(self._so_far(), raw=True)

    def finish(self) -> None:
        bundle = timeline_bundle(self._subject)
        data, metadata = bundle if isinstance(bundle, tuple) else (bundle, None)
        self._handle.update(data, raw=True, metadata=metadata)
