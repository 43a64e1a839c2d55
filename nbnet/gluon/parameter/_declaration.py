"""What a parameter is before it has values: a name, a type, and a shape that is learnt in parts."""

from typing import Any

import numpy as np

from ... import initializer
from ... import symbol as sym
from ..._core import Cause, Label, Shape, ShapeError, acting, user_source
from ..._core.graphs import Node
from ...symbol import Symbol
from ...symbol._inference import user_shape
from ._shapes import _with_gaps, open_sizes


class Declaration:
    """The half of a Parameter that graphs see. It keeps their variable up to date."""

    name: str
    lr_mult: float
    wd_mult: float
    init: Any
    _dtype: Any
    _stype: str
    _label: Label
    _shape: Shape | None = None  # with 0 for a size that is unknown
    _var: Symbol | None = None
    _graphs_record_init = True

    # ---- Its shape

    @property
    def shape(self) -> Any:
        """Its sizes, 0 (-1 under `np_shape`) where unknown. Setting it can only fill those in."""
        return self._sizes and user_shape(open_sizes(self._sizes))

    @shape.setter
    def shape(self, shape: Any) -> None:
        self._learn_shape(shape, f"shape={shape}")

    @property
    def _sizes(self) -> Any:
        return acting(self)._shape

    def _learn_shape(self, shape: Any, why: str) -> None:
        """Fill in unknown sizes, and remember for error messages `why` they are so."""
        old, new = self._sizes, self._merged_shape(shape, why, f"`{self.name}`")
        if new == old:
            return
        own = acting(self)
        for axis, size in enumerate(new):
            if size and not (old and old[axis]):
                own._label.causes[axis] = Cause(why, user_source())
        own._shape = new
        own._refresh_variable()

    def _merged_shape(self, shape: Any, why: str, title: str) -> Shape:
        """What is known, together with `shape`. If they conflict, the error calls it `title`."""
        sizes = (shape,) if isinstance(shape, int | np.integer) else shape
        new, old = tuple(max(int(size or 0), 0) for size in sizes), self._sizes
        if not old:
            return new
        pairs = list(zip(old, new, strict=False))
        wrong = [axis for axis, (a, b) in enumerate(pairs) if a and b and a != b]
        if wrong or len(old) != len(new):
            has, needs = _with_gaps(old), _with_gaps(new)
            message = f"{title} has shape {has}, but {why} needs {needs}."
            for axis in wrong:
                text, source = self._label.causes.get(axis, ("an earlier call", None))
                message += f"\n  {old[axis]} comes from {text}{f', {source}' if source else ''}"
            raise ShapeError(message)
        return tuple(a or b for a, b in pairs)

    @property
    def _shape_known(self) -> bool:
        return self._sizes is not None and all(self._sizes)

    # ---- Its variable

    def var(self) -> Symbol:
        """The variable that stands for it in graphs."""
        own = acting(self)
        if own._var is None:
            own._var = own._new_variable()
        return own._var

    def _new_variable(self) -> Symbol:
        own_init = self.init if isinstance(self.init, str | initializer.Initializer) else None
        variable = sym.var(
            self.name,
            shape=self._shape and user_shape(open_sizes(self._shape)),
            lr_mult=self.lr_mult,
            wd_mult=self.wd_mult,
            dtype=self._dtype,
            init=own_init if self._graphs_record_init else None,
            stype=self._stype,
        )
        node_of(variable).label = self._label
        return variable

    def _refresh_variable(self) -> None:
        """Graphs that hold the variable already must see the new shape or type too."""
        if self._var is not None:
            old, new = node_of(self._var), node_of(self._new_variable())
            kept = {k: v for k, v in new.annotations.items() if k in ("__shape__", "__dtype__")}
            old.declared, old.annotations = new.declared, old.annotations | kept


def node_of(variable: Symbol) -> Node:
    return variable._only_output().node
