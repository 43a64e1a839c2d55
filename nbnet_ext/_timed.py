"""Code under `%%time` and `%time` keeps its source lines.

IPython compiles all of it under one name and keeps no text, so nothing could say later which
cell a line was from. Here each gets the name of its cell.
"""

import ast
from typing import Any

_TIMED = ("<timed exec>", "<timed eval>")


def keep_lines(shell: Any) -> None:
    plain: Any = type(shell.compile)
    if plain.__module__ == __name__:
        return

    class Compiler(plain):
        _parsed = ""  # the magic parses its code just before it compiles it

        def ast_parse(self, source: str, *args: Any, **kwargs: Any) -> ast.AST:
            tree = super().ast_parse(source, *args, **kwargs)
            if not args and not kwargs:  # a whole cell is parsed under its name
                self._parsed = source
            return tree

        def __call__(self, source: Any, filename: str, *args: Any, **kwargs: Any) -> Any:
            if filename in _TIMED and isinstance(source, ast.AST):
                cell = shell.history_manager.input_hist_raw[-1]
                first = self._parsed.partition("\n")[0]
                before = cell[: max(cell.find(first, cell.find("%time") + 5), 0)].count("\n")
                text = "\n" * before + self._parsed  # so that lines have the cell's numbers
                number = len(shell.history_manager.input_hist_raw) - 1
                filename = self.cache(text, number, raw_code=text)
                source = ast.increment_lineno(source, before)
            return super().__call__(source, filename, *args, **kwargs)

    shell.compile.__class__ = Compiler
