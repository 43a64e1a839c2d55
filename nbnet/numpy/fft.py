"""`np.fft`: Fourier transforms. A complex result is an `np.Complex`, which is two real arrays.

`norm` says which direction divides by the length: `'backward'` (the default) or `'forward'`. With
`'ortho'`, each divides by its square root.
"""

# ruff: noqa: F401
from ._fourier import (
    fft,
    fft2,
    fftfreq,
    fftn,
    fftshift,
    ifft,
    ifft2,
    ifftn,
    ifftshift,
    irfft,
    irfft2,
    irfftn,
    rfft,
    rfft2,
    rfftfreq,
    rfftn,
)
