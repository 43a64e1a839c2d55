"""The Jupyter server's endpoint for the plug-in: the graph of a `*-symbol.json` or `.onnx` file."""

import asyncio
import base64
from typing import Any

from jupyter_core.utils import ensure_async
from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from jupyter_server.utils import url_path_join
from tornado import web


class SymbolHandler(APIHandler):
    auth_resource = "contents"

    @web.authenticated
    @authorized
    async def get(self) -> None:
        # With real-time collaboration, JupyterLab has the server's files on a drive of this name.
        path, contents = self.get_query_argument("path").removeprefix("RTC:"), self.contents_manager
        if not contents.allow_hidden and await ensure_async(contents.is_hidden(path)):
            raise web.HTTPError(404, "There is no such file.")
        # The contents manager keeps to the server's root.
        form = "base64" if path.lower().endswith(".onnx") else "text"
        file = await ensure_async(contents.get(path, type="file", format=form))
        shapes = self.get_query_argument("shapes", "")
        self.finish(await asyncio.to_thread(_packed_graph, file, shapes))


def _packed_graph(file: dict[str, Any], shapes: str) -> dict[str, Any]:
    """What is wrong with the file or the shapes is part of the answer, for the viewer to show."""
    import nbnet  # not while the server starts
    from nbnet.debug._saved import show_onnx, show_saved

    from ._packing import pack

    try:
        if file["format"] == "base64":
            view = show_onnx(base64.b64decode(file["content"]), file["name"], shapes)
        else:
            view = show_saved(nbnet.sym.load_json(file["content"]), shapes)
        return pack(view._document())
    except nbnet.MXNetError as error:
        return {"error": str(error)}


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    route = url_path_join(server.web_app.settings["base_url"], "nbnet/symbol")
    server.web_app.add_handlers(".*$", [(route, SymbolHandler)])
