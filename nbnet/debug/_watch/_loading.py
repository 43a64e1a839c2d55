"""Reading a saved history."""

import json
import os
import zipfile
import zlib
from typing import Any

import numpy as np

from ..._core import BYTE, FormatError, MXNetError
from ..._core.formats import FileError, path_of, reading
from ._archive import Archive
from ._codec import Reader
from ._finding import TrainingFinding
from ._history import History
from ._log import Contents, Form, Page, Stretch, values_in
from ._saving import FORMAT, MANIFEST, VERSION
from ._shelf import split_values

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError, RuntimeError)
_NONSENSE = (LookupError, ValueError, TypeError, AttributeError, OverflowError, MXNetError)


def load(path: str | os.PathLike) -> History:
    """The history that `History.save` wrote. It can rewind, but has no model to restore."""
    name = path_of(path)
    with reading(path) as file:
        try:
            with zipfile.ZipFile(file) as bundle:
                manifest = json.loads(bundle.read(MANIFEST))
                if manifest["format"] != FORMAT:
                    raise ValueError("it is of another format")
                if manifest["version"] == VERSION:
                    return History(_archive(bundle, manifest), None)
        except FileError:
            raise
        except (*_DAMAGE, *_NONSENSE) as error:
            raise FormatError(
                f"Cannot load a history from {name}: it is damaged, or is not one that "
                f"History.save wrote ({str(error).strip('.')})."
            ) from None
    raise FormatError(
        f"Cannot load a history from {name}: it is in format {manifest['version']!r:.20}, and this "
        f"nbnet reads format {VERSION}. Upgrade nbnet."
    )


def _archive(bundle: zipfile.ZipFile, manifest: dict[str, Any]) -> Archive:
    archive = Archive(float(manifest["budget_bytes"]))
    archive.losses.extend(np.frombuffer(bundle.read("losses"), "<f4").tolist())
    archive.streams.frombytes(bundle.read("streams"))
    archive.findings = [TrainingFinding(*fields) for fields in manifest["findings"]]
    archive.names.main, archive.names.aliases = str(manifest["model"]), dict(manifest["aliases"])
    table, numbers = archive.table, np.frombuffer(bundle.read("statistics"), "<f4").reshape(-1, 4)
    table.columns = {
        (bool(kind), str(name)): n for n, (kind, name) in enumerate(manifest["columns"])
    }
    table.owners = dict(manifest["owners"])
    for at, count in manifest["measured"]:
        table.rows[at], numbers = numbers[:count], numbers[count:]
    reader = Reader(manifest, archive.names)
    forms = {number: reader.form(number, entry) for number, entry in manifest["forms"]}
    for first, nbytes in manifest["stretches"]:
        archive.shelf.stretches.append(_stretch(bundle, int(first), int(nbytes), forms))
        archive.shelf.fit(0)
    archive.shelf.gaps = {int(at): str(why) for at, why in manifest["gaps"]}
    return archive


def _stretch(bundle: zipfile.ZipFile, first: int, nbytes: int, forms: dict[int, Form]) -> Stretch:
    log = json.loads(bundle.read(f"{first}/log.json"))
    values = split_values(np.frombuffer(bundle.read(f"{first}/values"), BYTE), log["values"])
    contents = Contents([], values, dict(_as_tuples(log["parameters"])))
    for plain in log["pages"]:
        page = Page.from_plain(_as_tuples(plain))
        if any(number not in values for record in page.records for number in values_in(record)):
            raise ValueError("a value is missing")
        contents.packed.append(page.packed())
    own = {number: forms[number] for number in log["forms"]}
    return Stretch(first, len(contents.packed), nbytes, own, contents)


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
