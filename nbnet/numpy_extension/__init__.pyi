# Written by python -m tools.write_interface
"""`mx.npx`: what deep learning needs beside `mx.np`."""
from nbnet._frontend.signatures import Operators
from typing import Any
from nbnet.context import Context as Context, cpu as cpu, cpu_pinned as cpu_pinned, current_context as current_context, gpu as gpu, gpu_memory_info as gpu_memory_info, num_gpus as num_gpus
from nbnet.ndarray import waitall as waitall
from nbnet.numpy_extension import image as image, random as random
from nbnet.numpy_extension._attention import rotary_embedding as rotary_embedding, scaled_dot_product_attention as scaled_dot_product_attention
from nbnet.numpy_extension._functions import constraint_check as constraint_check, load as load, nonzero as nonzero, reshape as reshape, save as save
from nbnet.numpy_extension.random import seed as seed
from nbnet.util import is_np_array as is_np_array, is_np_shape as is_np_shape, reset_np as reset_np, set_np as set_np, use_np as use_np, use_np_array as use_np_array, use_np_shape as use_np_shape
_op: Operators[Any]
activation = _op.Activation
arange_like = _op._contrib_arange_like
batch_dot = _op.batch_dot
batch_flatten = _op.Flatten
batch_norm = _op.BatchNorm
cast = _op.Cast
convolution = _op.Convolution
deconvolution = _op.Deconvolution
dropout = _op.Dropout
embedding = _op.Embedding
erf = _op.erf
erfinv = _op.erfinv
fully_connected = _op.FullyConnected
gamma = _op.gamma
gammaln = _op.gammaln
gather_nd = _op.gather_nd
gelu_tanh = _op.gelu_tanh
layer_norm = _op.LayerNorm
leaky_relu = _op.LeakyReLU
log_softmax = _op.log_softmax
multibox_detection = _op._contrib_MultiBoxDetection
multibox_prior = _op._contrib_MultiBoxPrior
multibox_target = _op._contrib_MultiBoxTarget
one_hot = _op.one_hot
pick = _op.pick
pooling = _op.Pooling
relu = _op.relu
reshape_like = _op.reshape_like
rms_norm = _op.rms_norm
rnn = _op.RNN
roi_pooling = _op.ROIPooling
sequence_mask = _op.SequenceMask
shape_array = _op.shape_array
sigmoid = _op.sigmoid
silu = _op.silu
slice = _op.slice
smooth_l1 = _op.smooth_l1
softmax = _op.softmax
topk = _op.topk
