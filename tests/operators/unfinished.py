"""Operators that do not pass the general tests yet. One that passes has to be taken off."""

import pytest

UNFINISHED = {
    "derivatives": """
        BatchNorm BilinearSampler CTCLoss Correlation GridGenerator GroupNorm
        IdentityAttachKLSparseReg InstanceNorm LRN LayerNorm LinearRegressionOutput
        LogisticRegressionOutput MAERegressionOutput Pooling RNN ROIPooling SVMOutput SequenceLast
        SoftmaxOutput SpatialTransformer _contrib_AdaptiveAvgPooling2D _contrib_BilinearResize2D
        _contrib_DeformableConvolution _contrib_DeformablePSROIPooling
        _contrib_ModulatedDeformableConvolution _contrib_PSROIPooling _contrib_ROIAlign
        _contrib_RROIAlign _contrib_SyncBatchNorm _contrib_boolean_mask _contrib_box_nms
        _contrib_count_sketch _contrib_hawkesll _contrib_interleaved_matmul_encdec_qk
        _contrib_interleaved_matmul_encdec_valatt _contrib_interleaved_matmul_selfatt_qk
        _contrib_interleaved_matmul_selfatt_valatt _image_normalize _linalg_det _linalg_gelqf
        _linalg_inverse _linalg_potrf _linalg_potri _linalg_slogdet _linalg_syevd _linalg_trmm
        _linalg_trsm _npi_cholesky _npi_det _npi_eigh _npi_eigvalsh _npi_inv _npi_norm _npi_pinv
        _npi_pinv_scalar_rcond _npi_slogdet _npi_solve _npi_svd _npi_tensorinv _npi_tensorsolve
        _npx_multivariate_normal _pinv _random_pdf_dirichlet _solve _svd nanprod prod
    """,
    "definition": """
    """,
}


def cases(test, names):
    expected = pytest.mark.xfail(strict=True)
    listed = UNFINISHED[test].split()
    return [pytest.param(name, marks=[expected] * (name in listed)) for name in names]
