"""`mx.from_torch`. Only the files in `reading` import PyTorch, and nothing else computes with it.

`reading` turns one way of calling a module into a Listing of ATen operators. `_running` carries a
Listing out on arrays or Symbols, with a function from `rules` for each operator.
"""

from typing import Any

from .._core import ArgumentError
from ._block import TorchBlock


def from_torch(
    module: Any, /, *example_inputs: Any, prefix: str = "", **keywords: Any
) -> TorchBlock:
    """A hybridized block that computes what `module` does, with a copy of its weights.

    Args:
        module: a `torch.nn.Module`. It is left as it is.
        example_inputs, keywords: one call's arguments. Only the arrays' shapes and types count.
        prefix: goes before the parameters' names, to tell two such blocks in one model apart.
    """
    if not any(each.__module__ == "torch.nn.modules.module" for each in type(module).__mro__):
        raise ArgumentError(f"from_torch needs a torch.nn.Module, not {module!r:.60}.")
    from .reading import outline

    block = TorchBlock.of(outline.copy_without_weights(module), outline.members(module), prefix)
    block.hybridize()
    block._try_out(*outline.as_arrays((example_inputs, keywords)))
    return block
