# Written by python -m tools.write_interface
"""Linear algebra on the last two axes of arrays."""
from nbnet._frontend.signatures import Operators
from nbnet.symbol.symbol import Symbol
_op: Operators[Symbol]
det = _op._linalg_det
extractdiag = _op._linalg_extractdiag
extracttrian = _op._linalg_extracttrian
gelqf = _op._linalg_gelqf
gemm = _op._linalg_gemm
gemm2 = _op._linalg_gemm2
inverse = _op._linalg_inverse
makediag = _op._linalg_makediag
maketrian = _op._linalg_maketrian
potrf = _op._linalg_potrf
potri = _op._linalg_potri
slogdet = _op._linalg_slogdet
sumlogdiag = _op._linalg_sumlogdiag
syevd = _op._linalg_syevd
syrk = _op._linalg_syrk
trmm = _op._linalg_trmm
trsm = _op._linalg_trsm
