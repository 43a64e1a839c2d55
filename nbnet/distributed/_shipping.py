"""Copying a function to the ranks, so that their tracebacks can quote a notebook's cells."""

import io
import linecache
import marshal
from types import CodeType
from typing import Any

import cloudpickle

from .._frontend.display import cell_name


def dumps(value: Any) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if not isinstance(obj, CodeType):
            return super().reducer_override(obj)
        # cloudpickle would drop the file's name. Both ends run one interpreter, so marshal will do.
        code = _renamed(obj, cell_name(obj.co_filename) or obj.co_filename)
        return _restored, (marshal.dumps(code), linecache.getlines(obj.co_filename))


def _renamed(code: CodeType, name: str) -> CodeType:
    inner = (_renamed(x, name) if isinstance(x, CodeType) else x for x in code.co_consts)
    return code.replace(co_filename=name, co_consts=tuple(inner))


def _restored(content: bytes, lines: list[str]) -> CodeType:
    code = marshal.loads(content)
    linecache.cache[code.co_filename] = (sum(map(len, lines)), None, lines, code.co_filename)
    return code
