"""As `examples.py`, for the operators behind `np` and `npx`."""

import numpy as np

import nbnet as mx
from tests.operators.examples import CUBE, SIGNED, SQUARE, Fixed, M, call, symmetric

ROWS = Fixed([1, 0], "int64")


def without_signs(name):
    return lambda a: mx.sym.Group(abs(each) for each in getattr(mx.sym._internal, name)(a))


def drawn_normal(mean, root):
    covariance = mx.sym.dot(root, root, transpose_b=True)
    return mx.sym._internal._npx_multivariate_normal(mean, covariance)


NP_EXAMPLES = {
    "_np_dot": [call(M, (3, 2)), call(CUBE, (2,))],
    "_np_moveaxis": [call(CUBE, source=0, destination=2)],
    "_np_repeat": [call(M, repeats=2, axis=1)],
    "_np_reshape": [call(M, newshape=(3, -1))],
    "_np_roll": [call(M, shift=1, axis=1)],
    "_npi_arccosh": [call(abs(SIGNED) + 1)],
    "_npi_bernoulli": [call(M)],
    "_npi_bincount": [call(Fixed([1, 0, 1], "int64"), (3,))],
    "_npi_broadcast_to": [call((1, 3), shape=(2, 2, 3))],
    "_npi_cholesky": [call(SQUARE, build=symmetric("_npi_cholesky"))],
    "_npi_clip": [call(SIGNED, a_min=-1, a_max=1)],
    "_npi_delete": [call(M, int_ind=1, axis=1), call(CUBE, ROWS, axis=1)],
    "_npi_det": [call(SQUARE)],
    "_npi_ediff1d": [call(M, (2,), to_begin_arr_given=True)],
    "_npi_eigh": [call(SQUARE, build=symmetric("_npi_eigh"))],
    "_npi_eigvalsh": [call(SQUARE, build=symmetric("_npi_eigvalsh"))],
    "_npi_einsum": [call(M, CUBE, subscripts="ij,kjl->il"), call((3, 3), subscripts="ii->i")],
    "_npi_expand_dims": [call(M, axis=1)],
    "_npi_full_like": [call(M, fill_value=2)],
    "_npi_hsplit": [call(M, indices=(0, 1))],
    "_npi_insert_scalar": [call(M, (2,), int_ind=1, axis=1)],
    "_npi_insert_slice": [call(M, (2, 2), start=0, stop=2, axis=1)],
    "_npi_insert_tensor": [call(M, (2, 2), ROWS, axis=1)],
    "_npi_inv": [call(SQUARE)],
    "_npi_matmul": [call(CUBE, M), call((3,), CUBE)],
    "_npi_norm": [call(M, flag=-2), call(M, ord=3, axis=1), call(M, flag=2)],
    "_npi_pad": [call(M, pad_width=((1, 0), (2, 1)), mode=m) for m in ("constant", "reflect")],
    "_npi_percentile": [call(M, Fixed([30, 75]))],
    "_npi_pinv": [call(M, Fixed(1e-6))],
    "_npi_polyval": [call((3,), M)],
    "_npi_slice": [call(M, begin=(0, 1), end=(2, 3))],
    "_npi_slogdet": [call(SQUARE)],
    "_npi_solve": [call(SQUARE, (1, 3, 2))],
    "_npi_split": [call(M, sections=3)],
    "_npi_svd": [call(M, build=without_signs("_npi_svd"))],
    "_npi_swapaxes": [call(CUBE, dim1=0, dim2=1)],
    "_npi_take": [call(M, ROWS, axis=1)],
    "_npi_tensordot": [call(M, CUBE, a_axes_summed=(1,), b_axes_summed=(1,))],
    "_npi_tensordot_int_axes": [call(M, CUBE, axes=2)],
    "_npi_tensorinv": [call(SQUARE[0], ind=1)],
    "_npi_tensorsolve": [call(SQUARE[0], (3,))],
    "_npi_tile": [call(M, reps=(2, 1))],
    "_npi_where": [call(Fixed(SIGNED > 0, "bool"), M, M)],
    "_npi_where_scalar2": [call(M, x=1, y=2)],
    "_npx_assign": [call(M, (3,), ROWS, selection="('array',)"), call(M, (), selection="(0,)")],
    "_npx_choose": [call(Fixed([1, 0, 1], "int64"), M, M)],
    "_npx_convolve": [call((4,), (2,))],
    "_npx_correlate": [call((2,), (4,), mode="same")],
    "_npx_cov": [call(M), call(M, normed=True), call(M, (3,), aweights=True)],
    "_npx_expand_axes": [call(M, axes=(0, 2))],
    "_npx_fft": [call(M, M, n=4, norm="ortho"), call(M, half=True, axis=0)],
    "_npx_index": [call(M, ROWS, selection="('array',)")],
    "_npx_interp": [call(M, np.array([0.05, 0.51, 1]), (3,))],
    "_npx_masked_assign": [call(M, (3,), Fixed([True, False], "bool"), selection="('array',)")],
    "_npx_masked_index": [call(M, Fixed([True, False], "bool"), selection="('array',)")],
    "_npx_matrix_power": [call(SQUARE, n=3), call(SQUARE, n=-1)],
    "_npx_multi_dot": [call(M, (3, 2), (2,))],
    "_npx_multivariate_normal": [call((2,), np.eye(2) + 0.3, build=drawn_normal)],
    "_npx_nanpercentile": [call(M, Fixed([30, 75]))],
    "_npx_partition": [call(M, kth=1)],
    "_npx_polyadd": [call((2,), (3,))],
    "_npx_polyint": [call((3,), ())],
    "_npx_put_along_axis": [call(M, Fixed([[1], [0]], "int64"), (2, 1), axis=1)],
    "_npx_repeat_by": [call(M, Fixed([2, 1], "int64"), axis=0)],
    "_npx_repeat_each": [call(M, repeats=(2, 1), axis=0)],
    "_npx_reshape": [call(CUBE, newshape=(-1, 2))],
    "_npx_resize": [call(M, new_shape=(2, 4))],
    "_npx_rollaxis": [call(M, axis=1)],
    "_npx_sliding_product": [call((5,), (2,))],
    "_npx_take_along_axis": [call(M, Fixed([[1, 1], [0, 2]], "int64"))],
    "_npx_vander": [call((3,))],
    "_npx_without_nan": [call(M, value=0)],
    **{
        f"_npi_{name}": [call(M, dtype="float64")]
        for name in ("exponential", "pareto", "powerd", "rayleigh", "weibull")
    },
    **{
        f"_npi_{name}": [call(M, (3,), dtype="float64")]
        for name in ("gumbel", "logistic", "normal", "normal_n", "uniform", "uniform_n")
    },
}
