"""Private machinery. The rest of nbnet uses it through five modules, and never its files.

This one has errors, specs, arrays, the tape, `invoke` and the thread's state. The others are
`graphs`, `operators`, `events` and `formats`.
"""

from . import library  # registers the operators
from .backends.cores import thread_count
from .backends.gpus import device_with, gpu_for, survey
from .backends.lower import compute
from .ir.cache import BoundedCache
from .ir.dtype import (
    BFLOAT16,
    BYTE,
    FLOAT16,
    FLOAT32,
    INT64,
    TYPES,
    TYPES_BY_CODE,
    DType,
    as_dtype,
    kind_of_values,
)
from .ir.errors import (
    ADVISERS,
    ArgumentError,
    AutogradError,
    DTypeError,
    FormatError,
    IndexRangeError,
    InferenceError,
    Misfit,
    MXNetError,
    NotReadyError,
    ShapeError,
    UnsupportedError,
    UserCodeError,
)
from .ir.op import make, suggestion
from .ir.promotion import position_type
from .ir.site import (
    CELL_NAMERS,
    NOWHERE,
    CallingLine,
    Cause,
    Label,
    Scope,
    Site,
    Source,
    user_source,
    variable_holding,
)
from .ir.size import as_whole
from .ir.spec import (
    CPU,
    Device,
    PartialShape,
    PartialSpec,
    Req,
    Shape,
    Spec,
    as_grad_req,
    format_shape,
)
from .primitives.exact import as_type, cast_scalar, keeps_values
from .primitives.indices import as_indices
from .runtime.array import Array, Handle
from .runtime.backward import (
    backward,
    check_gradient_fits,
    leaves_behind,
    reachable,
    recorded_gradients,
)
from .runtime.dispatch import invoke, set_precision
from .runtime.engine import engine
from .runtime.plan import H
from .runtime.scopes import acting, aside, changed, here, thread
from .runtime.seeds import draw_seed, generator
from .runtime.sparse.array import SparseArray, storage_type, wrapped
from .runtime.sparse.array import read as read_sparse
from .runtime.sparse.dispatch import assign as assign_sparse
from .runtime.sparse.kernels import wants_gradient
from .runtime.sparse.pattern import (
    CSR,
    DENSE,
    INDEX,
    ROW_SPARSE,
    STORAGE_CODES,
    Pattern,
    as_storage_type,
)
from .runtime.sparse.rules import gradient_types
from .runtime.storage import Storage, blank_storage, on_borrowed_memory, pool
from .runtime.tape import (
    Leaf,
    Link,
    attach,
    check_overwrite,
    check_unchanged,
    live_links,
    note_unrecorded_write,
)

__all__ = [
    "ADVISERS",
    "ArgumentError",
    "Array",
    "AutogradError",
    "BYTE",
    "BoundedCache",
    "CELL_NAMERS",
    "CPU",
    "CSR",
    "CallingLine",
    "Cause",
    "DENSE",
    "DTypeError",
    "Device",
    "FLOAT32",
    "FormatError",
    "H",
    "Handle",
    "INDEX",
    "INT64",
    "IndexRangeError",
    "InferenceError",
    "Label",
    "Leaf",
    "Link",
    "MXNetError",
    "Misfit",
    "NOWHERE",
    "NotReadyError",
    "PartialShape",
    "PartialSpec",
    "Pattern",
    "ROW_SPARSE",
    "Req",
    "STORAGE_CODES",
    "Scope",
    "Shape",
    "ShapeError",
    "Site",
    "Source",
    "SparseArray",
    "Spec",
    "Storage",
    "TYPES",
    "TYPES_BY_CODE",
    "BFLOAT16",
    "FLOAT16",
    "DType",
    "kind_of_values",
    "UnsupportedError",
    "UserCodeError",
    "acting",
    "as_dtype",
    "as_grad_req",
    "as_indices",
    "as_storage_type",
    "as_type",
    "as_whole",
    "aside",
    "assign_sparse",
    "attach",
    "backward",
    "blank_storage",
    "cast_scalar",
    "changed",
    "check_gradient_fits",
    "check_overwrite",
    "check_unchanged",
    "compute",
    "device_with",
    "draw_seed",
    "engine",
    "format_shape",
    "generator",
    "gpu_for",
    "gradient_types",
    "here",
    "invoke",
    "set_precision",
    "keeps_values",
    "leaves_behind",
    "live_links",
    "make",
    "note_unrecorded_write",
    "on_borrowed_memory",
    "pool",
    "position_type",
    "reachable",
    "read_sparse",
    "recorded_gradients",
    "storage_type",
    "suggestion",
    "survey",
    "thread",
    "thread_count",
    "user_source",
    "variable_holding",
    "wants_gradient",
    "wrapped",
]
