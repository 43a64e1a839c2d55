"""A document as it is stored and sent, and as a page of its own."""

import base64
import gzip
import json
from typing import Any

from nbnet.debug._document import VERSION

from . import _assets
from ._layout import Document
from ._markup import join
from ._picture import image, picture


def pack(data: Any) -> dict[str, Any]:
    """Compressed, as a notebook file would otherwise give every number a line of its own."""
    compact = json.dumps(data, separators=(",", ":"), allow_nan=False).encode()
    return {
        "version": VERSION,
        "gzip": base64.b64encode(gzip.compress(compact, 4, mtime=0)).decode(),
    }


def changes(old: Document, new: Document) -> Document:
    """What turns `old` into `new`: of each list, only its length and the items that differ."""
    lists = {
        key: [len(items), _differing(old[key], items)]
        for key, items in new.items()
        if isinstance(items, list) and isinstance(old.get(key), list)
    }
    return {"lists": lists, "rest": {key: new[key] for key in new.keys() - lists.keys()}}


def _differing(old: list[Any], new: list[Any]) -> dict[int, Any]:
    if new == old:
        return {}
    pairs = enumerate(zip(old, new, strict=False))
    changed = {index: item for index, (was, item) in pairs if item is not was and item != was}
    return changed | dict(enumerate(new[len(old) :], len(old)))


def page(document: Document) -> str:
    """The viewer as one HTML file, which loads nothing."""
    options = json.dumps({"css": _assets.styles("graph", "viewer"), "fill": True})
    return f"""<!doctype html>
<html lang="en" class="nbnet-page">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>nbnet: {join(document["title"].strip("<>"))}</title>
<body style="margin: 0; height: 100vh">
<noscript>
<p style="margin: 1em; font: 15px sans-serif">Scripts are off here, so this is only a picture of the
graph. For the debugger, open this file in a browser; or, in JupyterLab, click “Trust HTML”.</p>
{image(picture(document), document["title"])}
</noscript>
<script type="module">
{_assets.script("viewer.js")}
new Viewer(document.body, await unpack({json.dumps(pack(document))}), {options}).root.focus();
</script>
</body>
</html>
"""
