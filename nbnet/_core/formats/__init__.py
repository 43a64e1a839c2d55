"""The core's face for files: those that MXNet reads and writes, images and tables."""

from .drafts import recover
from .files import (
    FileError,
    MissingFileError,
    MissingPackageError,
    append_whole,
    explaining,
    files_under,
    interop_package,
    path_of,
    reading,
    replacing,
    together,
)
from .idx import idx_header, read_idx
from .images import decode as decode_image
from .images import encode as encode_image
from .images import is_image, swap_red_and_blue
from .params import read as read_params
from .params import read_one as read_one_array
from .params import write as write_params
from .records import as_labels, chunked, objects_in, read_record, read_record_at, record_offsets
from .records import pack as pack_record
from .records import unpack as unpack_record
from .safetensors import START_BYTES as SAFETENSORS_START
from .safetensors import SUFFIX as SAFETENSORS_SUFFIX
from .safetensors import read as read_safetensors
from .safetensors import starts_so as starts_as_safetensors
from .safetensors import write as write_safetensors
from .symbol_json import ANNOTATION_KEYWORDS, is_annotation
from .symbol_json import dumps as to_symbol_json
from .symbol_json import loads as from_symbol_json
from .tables import read_csv, read_image_list, read_index_of, read_libsvm, read_record_index
from .text import decoded

__all__ = [
    "ANNOTATION_KEYWORDS",
    "FileError",
    "MissingFileError",
    "MissingPackageError",
    "SAFETENSORS_START",
    "SAFETENSORS_SUFFIX",
    "append_whole",
    "as_labels",
    "chunked",
    "decode_image",
    "decoded",
    "encode_image",
    "explaining",
    "files_under",
    "from_symbol_json",
    "idx_header",
    "interop_package",
    "is_annotation",
    "is_image",
    "objects_in",
    "pack_record",
    "path_of",
    "read_csv",
    "read_idx",
    "read_image_list",
    "read_index_of",
    "read_libsvm",
    "read_one_array",
    "read_params",
    "read_record",
    "read_record_at",
    "read_record_index",
    "read_safetensors",
    "reading",
    "record_offsets",
    "recover",
    "replacing",
    "starts_as_safetensors",
    "swap_red_and_blue",
    "to_symbol_json",
    "together",
    "unpack_record",
    "write_params",
    "write_safetensors",
]
