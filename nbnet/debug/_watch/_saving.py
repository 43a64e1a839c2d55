"""Writing a history as a ZIP file of JSON and raw numbers. docs/watching.md has the layout."""

import dataclasses
import json
import os
import warnings
import zipfile
from typing import Any

import numpy as np

from ..._core.formats import replacing
from ._archive import Archive
from ._codec import UnsavableError, Writer
from ._shelf import described, sizes_of, write_values

FORMAT, VERSION = "nbnet.history", 1
MANIFEST = "history.json"


def save(archive: Archive, path: str | os.PathLike) -> None:
    shelf, table, writer = archive.shelf, archive.table, Writer(archive.names)
    forms: dict[int, Any] = {}
    stretches, gaps, unsaved = [], dict(shelf.gaps), dict[str, list[range]]()
    with replacing(path) as file, zipfile.ZipFile(file, "w") as bundle:
        for stretch in shelf.stretches:
            try:
                forms |= {n: writer.form(x) for n, x in stretch.forms.items() if n not in forms}
            except UnsavableError as error:
                unsaved.setdefault(str(error), []).append(stretch.iterations)
                gaps |= dict.fromkeys(stretch.iterations, f"A file cannot hold its use of {error}.")
                continue
            contents = shelf.contents(stretch)
            log = {
                "forms": list(stretch.forms),
                "pages": [
                    contents.page(n)._replace(optimizers=()).plain() for n in range(stretch.count)
                ],
                "parameters": list(contents.parameters.items()),
                "values": sizes_of(contents),
            }
            _write_json(bundle, f"{stretch.first}/log.json", log)
            with bundle.open(f"{stretch.first}/values", "w", force_zip64=True) as member:
                write_values(contents, member)
            stretches.append([stretch.first, stretch.nbytes])
        bundle.writestr("losses", np.array(archive.losses, "<f4").tobytes())
        bundle.writestr("streams", archive.streams.tobytes())
        bundle.writestr(
            "statistics", b"".join(x.astype("<f4").tobytes() for x in table.rows.values())
        )
        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "budget_bytes": float(shelf.budget),
            "findings": [dataclasses.astuple(each) for each in archive.findings],
            "model": archive.names.main,
            "aliases": archive.names.aliases,
            "columns": list(table.columns),
            "owners": table.owners,
            "measured": [[at, len(row)] for at, row in table.rows.items()],
            "stretches": stretches,
            "gaps": list(gaps.items()),
            "forms": list(forms.items()),
            **writer.tables,
        }
        _write_json(bundle, MANIFEST, manifest)
    for name, ranges in unsaved.items():
        message = f"A file cannot hold the use of {name}, so it cannot rewind {described(ranges)}."
        warnings.warn(message, stacklevel=3)


def _write_json(bundle: zipfile.ZipFile, name: str, content: Any) -> None:
    bundle.writestr(name, json.dumps(content, separators=(",", ":")), zipfile.ZIP_DEFLATED)
