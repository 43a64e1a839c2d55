"""What a notebook file keeps of a graph or run."""

import json
from typing import Any

from nbnet.debug._viewable import Viewable

from ._abridge import abridged
from ._layout import Document
from ._packing import pack
from ._picture import image, picture

MIME = "application/vnd.nbnet.debugger+json"
_OUTPUT_BYTES = 195_000


def stored_forms(subject: Viewable, document: Document, packed: dict[str, Any]) -> dict[str, Any]:
    """By MIME type. `packed` is the whole document."""
    svg = picture(document)
    pictures = {"text/html": str(image(svg, document["title"])), "image/svg+xml": str(svg)}
    room = _OUTPUT_BYTES - len(json.dumps(pictures))
    if (left := room - len(packed["gzip"])) < 0:
        packed = abridged(document, room)
    elif patterns := subject._patterns(left):
        packed = pack(document | {"patterns": patterns})
    return {MIME: packed, **pictures, "text/plain": document["title"]}
