# Written by python -m tools.write_interface
"""The operators that MXNet kept under `contrib`."""
from nbnet._frontend.signatures import Operators
from nbnet.symbol.symbol import Symbol
from typing import Any
from nbnet.symbol import _internal as _internal
from nbnet.symbol._control_flow import cond as cond, foreach as foreach, while_loop as while_loop
_op: Operators[Symbol]
AdaptiveAvgPooling2D = _op._contrib_AdaptiveAvgPooling2D
def BatchNormWithReLU(*args: Any, **kwargs: Any) -> Any:
    """`BatchNorm` with the same arguments, followed by `relu`."""
BilinearResize2D = _op._contrib_BilinearResize2D
CTCLoss = _op.CTCLoss
DeformableConvolution = _op._contrib_DeformableConvolution
DeformablePSROIPooling = _op._contrib_DeformablePSROIPooling
ModulatedDeformableConvolution = _op._contrib_ModulatedDeformableConvolution
MultiBoxDetection = _op._contrib_MultiBoxDetection
MultiBoxPrior = _op._contrib_MultiBoxPrior
MultiBoxTarget = _op._contrib_MultiBoxTarget
MultiProposal = _op._contrib_MultiProposal
PSROIPooling = _op._contrib_PSROIPooling
Proposal = _op._contrib_MultiProposal
ROIAlign = _op._contrib_ROIAlign
RROIAlign = _op._contrib_RROIAlign
SparseEmbedding = _op._contrib_SparseEmbedding
SyncBatchNorm = _op._contrib_SyncBatchNorm
def adamw_update(weight: Any, grad: Any, mean: Any, var: Any, rescale_grad: Any, *args: Any, **kwargs: Any) -> Any:
    """One step of Adam with the decay kept apart. `rescale_grad` is a number or an array.

    After it come `lr`, `eta`, `beta1`, `beta2`, `epsilon`, `wd`, `clip_gradient` and `out`."""
allclose = _op._contrib_allclose
arange_like = _op._contrib_arange_like
bipartite_matching = _op._contrib_bipartite_matching
boolean_mask = _op._contrib_boolean_mask
box_decode = _op._contrib_box_decode
box_encode = _op._contrib_box_encode
box_iou = _op._contrib_box_iou
box_nms = _op._contrib_box_nms
box_non_maximum_suppression = _op._contrib_box_nms
count_sketch = _op._contrib_count_sketch
ctc_loss = _op.CTCLoss
div_sqrt_dim = _op._contrib_div_sqrt_dim
fft = _op._contrib_fft
getnnz = _op._contrib_getnnz
gradientmultiplier = _op._contrib_gradientmultiplier
group_adagrad_update = _op._contrib_group_adagrad_update
hawkesll = _op._contrib_hawkesll
ifft = _op._contrib_ifft
index_array = _op._contrib_index_array
index_copy = _op._contrib_index_copy
interleaved_matmul_encdec_qk = _op._contrib_interleaved_matmul_encdec_qk
interleaved_matmul_encdec_valatt = _op._contrib_interleaved_matmul_encdec_valatt
interleaved_matmul_selfatt_qk = _op._contrib_interleaved_matmul_selfatt_qk
interleaved_matmul_selfatt_valatt = _op._contrib_interleaved_matmul_selfatt_valatt
isfinite = _op._contrib_isfinite
isinf = _op._contrib_isinf
isnan = _op._contrib_isnan
def mp_adamw_update(weight: Any, grad: Any, mean: Any, var: Any, weight32: Any, rescale_grad: Any, *args: Any, **kwargs: Any) -> Any:
    """`adamw_update` on `weight32`, a float32 copy of the weight."""
def multi_adamw_update(weights: Any, grads: Any, mean: Any, var: Any, rescale_grad: Any, lrs: Any, wds: Any, etas: Any, out: Any = None, name: str | None = None, size: int = 0, **kwargs: Any) -> Any:
    """`adamw_update` on lists of arrays, with a rate, a decay and an `eta` for each weight."""
def multi_lamb_update(weights: Any, grads: Any, mean: Any, var: Any, step_count: Any, lrs: Any, wds: Any, out: Any = None, num_tensors: int = 0, **kwargs: Any) -> Any:
    """One step of LAMB on lists of arrays, with a count, a rate and a decay for each weight."""
def multi_mp_adamw_update(weights: Any, grads: Any, mean: Any, var: Any, weights32: Any, rescale_grad: Any, lrs: Any, wds: Any, etas: Any, out: Any = None, name: str | None = None, size: int = 0, **kwargs: Any) -> Any:
    """`multi_adamw_update` on `weights32`, float32 copies of the weights."""
def multi_mp_lamb_update(weights: Any, grads: Any, mean: Any, var: Any, weights32: Any, step_count: Any, lrs: Any, wds: Any, out: Any = None, num_tensors: int = 0, **kwargs: Any) -> Any:
    """`multi_lamb_update` on `weights32`, float32 copies of the weights."""
quadratic = _op._contrib_quadratic
def rand_zipfian(true_classes: Any, num_sampled: int, range_max: int, ctx: Any = None) -> tuple[Any, Any, Any]:
    """Classes below `range_max`, drawn with replacement from a log-uniform distribution.

    Class `k` has the probability `log((k + 2) / (k + 1)) / log(range_max + 1)`. It returns the
    int64 samples, and how often each of `true_classes` and each sample is expected to come up."""
round_ste = _op._contrib_round_ste
sign_ste = _op._contrib_sign_ste
