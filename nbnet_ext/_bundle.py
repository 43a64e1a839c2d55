"""What a notebook is sent to show a graph or a run."""

from typing import Any

from nbnet.debug._viewable import Viewable

from ._packing import pack
from ._stored import stored_forms


def bundle(subject: Viewable) -> Any:
    """Every form of a graph or run. A front end shows the first that it understands."""
    from ._widget import ViewerWidget

    document = subject._document()
    packed = pack(document)
    data, metadata = ViewerWidget(subject, packed)._repr_mimebundle_() or ({}, {})
    data |= stored_forms(subject, document, packed)
    return (data, metadata) if metadata else data  # Colab has some, and needs it
