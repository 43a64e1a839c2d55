# Written by python -m tools.write_interface
"""The signature of each operator, as a function and as a method."""
from collections.abc import Sequence
from nbnet._core import Handle
from typing import Any, Generic, Literal, Self, TypeVar, TypedDict, Unpack
A = TypeVar("A")
class Options(TypedDict, total=False):
    out: Any
    ctx: Any
    name: Any
    attr: Any
    lr_mult: Any
    wd_mult: Any
    ctx_group: Any
    force_mirroring: Any
    mirror_stage: Any
class Operators(Generic[A]):
    def Activation(self, data: A | None = None, act_type: Literal['relu', 'sigmoid', 'tanh', 'softrelu', 'softsign'] = ..., **options: Unpack[Options]) -> A:
        """The activation function named by `act_type`. `softrelu` is `log(1 + exp(data))`."""
    def BatchNorm(self, data: A | None = None, gamma: A | None = None, beta: A | None = None, moving_mean: A | None = None, moving_var: A | None = None, eps: float = 0.001, momentum: float = 0.9, fix_gamma: bool = True, use_global_stats: bool = False, output_mean_var: bool = False, axis: int = 1, *, cudnn_off: Any = ..., **options: Unpack[Options]) -> Any:
        """`gamma * (data - mean) / sqrt(variance + eps) + beta`, for each index of `axis`.

        In training it uses the batch's mean and biased variance, and moves the two states towards
        them: `state = momentum * state + (1 - momentum) * batch`. In prediction, or with
        `use_global_stats`, it uses the states. `fix_gamma` sets gamma to 1, and gives it no
        gradient. `output_mean_var` adds two outputs: the mean and `1 / sqrt(variance + eps)`."""
    def BilinearSampler(self, data: A | None = None, grid: A | None = None, *, cudnn_off: Any = ..., **options: Unpack[Options]) -> A:
        """The images interpolated at the points of `grid`, with zeros outside them."""
    def BlockGrad(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """A copy of `data` through which no gradient flows."""
    def CTCLoss(self, data: A | None = None, label: A | None = None, data_lengths: A | None = None, label_lengths: A | None = None, use_data_lengths: bool = False, use_label_lengths: bool = False, blank_label: Literal['first', 'last'] = 'first', **options: Unpack[Options]) -> A:
        """For each sample, minus the log-probability of all the paths that spell its label.

        `data` holds scores before softmax, as `(time, batch, classes)`, and `label` is
        `(batch, length)`. The blank is the first class, and a label ends at a 0; or it is the last,
        and a label ends at a -1. A label that is too long for its sequence has an infinite loss."""
    def Cast(self, data: A | None = None, dtype: Any = ..., **options: Unpack[Options]) -> A:
        """`data` converted to `dtype`. Floats truncate towards zero when they become integers."""
    def Concat(self, *data: A | None, dim: int = 1, **options: Any) -> A:
        """The arrays end to end along the axis `dim`, which is 1 unless given."""
    def Convolution(self, data: A | None = None, weight: A | None = None, bias: A | None = None, kernel: int | Sequence[int] = ..., stride: int | Sequence[int] = (), dilate: int | Sequence[int] = (), pad: int | Sequence[int] = (), num_filter: int = ..., num_group: int = 1, no_bias: bool = False, layout: Literal['NCW', 'NCHW', 'NCDHW', 'NWC', 'NHWC', 'NDHWC'] | None = None, *, workspace: Any = ..., cudnn_tune: Any = ..., cudnn_off: Any = ..., **options: Unpack[Options]) -> A:
        """Cross-correlation over 1 to 3 spatial axes, plus `bias`.

        `data` is `(batch, channels, *sizes)` and `weight` is `(num_filter, channels / num_group,
        *kernel)`; under a layout such as NHWC both have their channels last. Each size becomes
        `(size + 2 * pad - dilate * (kernel - 1) - 1) // stride + 1`."""
    def Correlation(self, data1: A | None = None, data2: A | None = None, kernel_size: int = 1, max_displacement: int = 1, stride1: int = 1, stride2: int = 1, pad_size: int = 0, is_multiply: bool = True, **options: Unpack[Options]) -> A:
        """How alike the patches of two images are: one channel for each displacement of the second.

        It is the mean of their products, or of their absolute differences without `is_multiply`.
        Patches are `stride1` apart, and displacements `stride2`."""
    def Crop(self, *data: A | None, offset: int | Sequence[int] = (0, 0), h_w: int | Sequence[int] = (0, 0), center_crop: bool = False, **options: Any) -> A:
        """A window of each image in `(batch, channels, height, width)`.

        It is as large as a second input's images, or else `h_w`. Its corner is at `offset`, unless
        `center_crop`."""
    def Custom(self, *inputs: A | None, op_type: str = ..., **options: Any) -> Any:
        """The Python operator that was registered as `op_type`. Other keywords go to its constructor.

        Its inputs are the operator's arguments, followed by its auxiliary states."""
    def Deconvolution(self, data: A | None = None, weight: A | None = None, bias: A | None = None, kernel: int | Sequence[int] = ..., stride: int | Sequence[int] = (), dilate: int | Sequence[int] = (), pad: int | Sequence[int] = (), adj: int | Sequence[int] = (), target_shape: int | Sequence[int] = (), num_filter: int = ..., num_group: int = 1, no_bias: bool = True, layout: Literal['NCW', 'NCHW', 'NCDHW', 'NWC', 'NHWC', 'NDHWC'] | None = None, *, workspace: Any = ..., cudnn_tune: Any = ..., cudnn_off: Any = ..., **options: Unpack[Options]) -> A:
        """Transposed convolution: the data gradient of a Convolution with the same attributes.

        `weight` is `(channels, num_filter / num_group, *kernel)`. Each size becomes
        `(size - 1) * stride - 2 * pad + dilate * (kernel - 1) + 1 + adj`. `target_shape` gives the
        sizes directly, in place of `pad` and `adj`."""
    def Dropout(self, data: A | None = None, p: float = 0.5, mode: Literal['training', 'always'] = 'training', axes: int | Sequence[int] = (), *, cudnn_off: Any = ..., **options: Unpack[Options]) -> A:
        """In training, zeroes each element with probability `p` and scales the rest by `1 / (1 - p)`.

        Otherwise it changes nothing, unless `mode` is `always`. The mask is the same along `axes`."""
    def Embedding(self, data: A | None = None, weight: A | None = None, input_dim: int = ..., output_dim: int = ..., dtype: Any = None, sparse_grad: bool = False, **options: Unpack[Options]) -> A:
        """The row of `weight` for each index in `data`.

        With `sparse_grad`, a weight whose `grad` is row_sparse gets just the rows that were read."""
    def Flatten(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """One row for each index of the first axis: `(2, 3, 4)` gives `(2, 12)`."""
    def FullyConnected(self, data: A | None = None, weight: A | None = None, bias: A | None = None, num_hidden: int = ..., no_bias: bool = False, flatten: bool = True, **options: Unpack[Options]) -> A:
        """`data @ weight.T + bias`.

        With `flatten`, each sample is one row: `(batch, ...)` gives `(batch, num_hidden)`. Without it,
        only the last axis changes. `weight` is `(num_hidden, features)`."""
    def GridGenerator(self, data: A | None = None, transform_type: Literal['affine', 'warp'] = ..., target_shape: int | Sequence[int] = (0, 0), **options: Unpack[Options]) -> A:
        """A grid for BilinearSampler.

        `affine` takes six numbers for each image, a 2 by 3 matrix, and makes a grid of `target_shape`.
        `warp` takes how far each pixel moves, in pixels, laid out like a grid."""
    def GroupNorm(self, data: A | None = None, gamma: A | None = None, beta: A | None = None, num_groups: int = 1, eps: float = 1e-05, output_mean_var: bool = False, **options: Unpack[Options]) -> Any:
        """`gamma * (data - mean) / sqrt(variance + eps) + beta`, for each group of a sample's channels.

        There is one gamma and beta to a group. `output_mean_var` adds two outputs: the mean and
        `sqrt(variance + eps)`."""
    def IdentityAttachKLSparseReg(self, data: A | None = None, moving_avg: A | None = None, sparseness_target: float = 0.1, penalty: float = 0.001, momentum: float = 0.9, **options: Unpack[Options]) -> A:
        """`data` itself, with a gradient that also draws each unit's mean to `sparseness_target`.

        The mean is the state `moving_avg`, which each training pass moves towards the batch's."""
    def InstanceNorm(self, data: A | None = None, gamma: A | None = None, beta: A | None = None, eps: float = 0.001, **options: Unpack[Options]) -> A:
        """`gamma * (data - mean) / sqrt(variance + eps) + beta`, for each channel of each sample."""
    def L2Normalization(self, data: A | None = None, eps: float = 1e-10, mode: Literal['instance', 'channel', 'spatial'] = 'instance', **options: Unpack[Options]) -> A:
        """`data / sqrt(sum(data**2) + eps)`.

        The sum is over each whole sample, over the channels at each position, or (for `spatial`) over
        the positions of each channel."""
    def LRN(self, data: A | None = None, alpha: float = 0.0001, beta: float = 0.75, knorm: float = 2, nsize: int = ..., **options: Unpack[Options]) -> A:
        """`data / (knorm + alpha / nsize * sum(data**2))**beta`, summing over `nsize` near channels.

        The window is centred, so an even `nsize` sums one channel less."""
    def LayerNorm(self, data: A | None = None, gamma: A | None = None, beta: A | None = None, axis: int = -1, eps: float = 1e-05, output_mean_var: bool = False, **options: Unpack[Options]) -> Any:
        """`gamma * (data - mean) / sqrt(variance + eps) + beta`, with statistics taken along `axis`.

        `output_mean_var` adds two outputs: the mean and `sqrt(variance + eps)`."""
    def LeakyReLU(self, data: A | None = None, gamma: A | None = None, act_type: Literal['leaky', 'elu', 'selu', 'gelu', 'prelu', 'rrelu'] = 'leaky', slope: float = 0.25, lower_bound: float = 0.125, upper_bound: float = 0.334, **options: Unpack[Options]) -> A:
        """Activations that let something through below 0, chosen by `act_type`.

        There `leaky` is `slope * data`, `elu` is `slope * (exp(data) - 1)`, and `selu` a scaled `elu`.
        `prelu` learns a slope `gamma` for each channel. `rrelu` draws slopes between the two bounds
        in training, and gives them as a second output. `gelu` is `data` times its Gaussian quantile."""
    def LinearRegressionOutput(self, data: A | None = None, label: A | None = None, grad_scale: float = 1, **options: Unpack[Options]) -> A:
        """`data`, with the gradient `(data - label) * grad_scale / outputs per sample`."""
    def LogisticRegressionOutput(self, data: A | None = None, label: A | None = None, grad_scale: float = 1, **options: Unpack[Options]) -> A:
        """`sigmoid(data)`, with the gradient `(output - label) * grad_scale / outputs per sample`."""
    def MAERegressionOutput(self, data: A | None = None, label: A | None = None, grad_scale: float = 1, **options: Unpack[Options]) -> A:
        """`data`, with the gradient `sign(data - label) * grad_scale / outputs per sample`."""
    def MakeLoss(self, data: A | None = None, grad_scale: float = 1, valid_thresh: float = 0, normalization: Literal['null', 'batch', 'valid'] = 'null', **options: Unpack[Options]) -> A:
        """`data` as a loss: its gradient is `grad_scale` everywhere.

        `normalization` divides that by the batch size, or by the number of values above `valid_thresh`."""
    def Pad(self, data: A | None = None, mode: Literal['constant', 'edge', 'reflect'] = ..., pad_width: int | Sequence[int] = ..., constant_value: float = 0, **options: Unpack[Options]) -> A:
        """`data` with a border. `pad_width` has a width before and one after, for each axis in turn.

        The border holds `constant_value`, copies of the edge, or the reflection about the edge."""
    def Pooling(self, data: A | None = None, kernel: int | Sequence[int] = (), pool_type: Literal['max', 'avg', 'sum', 'lp'] = 'max', global_pool: bool = False, pooling_convention: Literal['valid', 'full', 'same'] = 'valid', stride: int | Sequence[int] = (), pad: int | Sequence[int] = (), p_value: int | None = None, count_include_pad: bool | None = None, layout: Literal['NCW', 'NCHW', 'NCDHW', 'NWC', 'NHWC', 'NDHWC'] | None = None, *, cudnn_off: Any = ..., **options: Unpack[Options]) -> A:
        """The maximum, average, sum or p-norm (`lp`) of each window, channel by channel.

        Each size becomes `(size + 2 * pad - kernel) / stride + 1`, rounded down, or up under the
        convention `full`; under `same` it becomes `size / stride`, rounded up. `global_pool` takes one
        window over everything. Of equal maxima, the first gets the gradient."""
    def RNN(self, data: A | None = None, parameters: A | None = None, state: A | None = None, state_cell: A | None = None, sequence_length: A | None = None, state_size: int = ..., num_layers: int = ..., bidirectional: bool = False, mode: Literal['rnn_relu', 'rnn_tanh', 'lstm', 'gru'] = ..., p: float = 0, state_outputs: bool = False, projection_size: int | None = None, lstm_state_clip_min: float | None = None, lstm_state_clip_max: float | None = None, lstm_state_clip_nan: bool = False, use_sequence_length: bool = False, **options: Unpack[Options]) -> Any:
        """`num_layers` recurrent layers over `data`, which is `(time, batch, features)`.

        `state`, and for an LSTM `state_cell`, are `(layers * directions, batch, size)`. With
        `state_outputs` their last values follow the output. `parameters` holds, for each layer and
        direction in turn, the input, hidden and any projection weights; then, in the same order, the
        input and hidden biases. `p` is the dropout between layers. Past a sequence's length, its output
        is zero and its states stand still."""
    def ROIPooling(self, data: A | None = None, rois: A | None = None, pooled_size: int | Sequence[int] = ..., spatial_scale: float = ..., **options: Unpack[Options]) -> A:
        """The maximum in each bin of each region, whose corners are scaled and rounded to pixels."""
    def Reshape(self, data: A | None = None, shape: int | Sequence[int] = (), reverse: bool = False, target_shape: int | Sequence[int] = (), keep_highest: bool = False, **options: Unpack[Options]) -> A:
        """The same elements in a new shape, which may use these codes.

        0 copies one size, -1 is whatever is left, -2 copies all the remaining sizes, -3 merges two,
        and -4 splits one into the two that follow. `reverse` reads both shapes from the right.

        Old models have `target_shape` instead, where 0 is what is left and `keep_highest` copies the
        first size."""
    def SVMOutput(self, data: A | None = None, label: A | None = None, margin: float = 1, regularization_coefficient: float = 1, use_linear: bool = False, **options: Unpack[Options]) -> A:
        """`data`, with the gradient of each class's squared hinge loss; unsquared if `use_linear`."""
    def SequenceLast(self, data: A | None = None, sequence_length: A | None = None, use_sequence_length: bool = False, axis: Literal[0, 1] = 0, **options: Unpack[Options]) -> A:
        """The last step of each sequence, going by its length if `use_sequence_length`."""
    def SequenceMask(self, data: A | None = None, sequence_length: A | None = None, use_sequence_length: bool = False, value: float = 0, axis: Literal[0, 1] = 0, **options: Unpack[Options]) -> A:
        """`data` with `value` at every step past each sequence's length. `axis` is time.

        Without `use_sequence_length` it takes no lengths, and changes nothing."""
    def SequenceReverse(self, data: A | None = None, sequence_length: A | None = None, use_sequence_length: bool = False, axis: Literal[0, 1] = 0, **options: Unpack[Options]) -> A:
        """Each sequence backwards. With `use_sequence_length`, the padding stays at the end."""
    def SliceChannel(self, data: A | None = None, num_outputs: int = ..., axis: int = 1, squeeze_axis: bool = False, **options: Unpack[Options]) -> Any:
        """`num_outputs` equal parts along `axis`, which is 1 unless given.

        `squeeze_axis` drops that axis from parts of size 1."""
    def SoftmaxActivation(self, data: A | None = None, mode: Literal['instance', 'channel'] = 'instance', **options: Unpack[Options]) -> A:
        """Softmax over the last axis (`instance`), or over axis 1 (`channel`)."""
    def SoftmaxOutput(self, data: A | None = None, label: A | None = None, grad_scale: float = 1, ignore_label: float = -1, multi_output: bool = False, use_ignore: bool = False, preserve_shape: bool = False, normalization: Literal['null', 'batch', 'valid'] = 'null', out_grad: bool = False, smooth_alpha: float = 0, **options: Unpack[Options]) -> A:
        """Softmax, whose gradient is that of the cross-entropy with `label`: `output - one_hot(label)`.

        The classes are all axes but the first; axis 1 with `multi_output`; or the last axis with
        `preserve_shape`. `use_ignore` gives no gradient to labels equal to `ignore_label`.
        `normalization` divides by the number of labels (`batch`), or of those other than
        `ignore_label` (`valid`); without it, `multi_output` divides by the number of positions.
        `smooth_alpha` shares that much among the wrong classes. A label in the shape of `data` holds
        probabilities, which are neither ignored nor normalized.

        The head gradient counts only with `out_grad`, and then multiplies that gradient."""
    def SpatialTransformer(self, data: A | None = None, loc: A | None = None, target_shape: int | Sequence[int] = ..., transform_type: Literal['affine'] = ..., sampler_type: Literal['bilinear'] = ..., *, cudnn_off: Any = ..., **options: Unpack[Options]) -> A:
        """BilinearSampler on the affine grid that GridGenerator makes of `loc`."""
    def SwapAxis(self, data: A | None = None, dim1: int = 0, dim2: int = 0, **options: Unpack[Options]) -> A:
        """`data` with two axes exchanged."""
    def UpSampling(self, *data: A | None, scale: int = ..., num_filter: int = 0, sample_type: Literal['nearest', 'bilinear'] = ..., multi_input_mode: Literal['concat', 'sum'] = 'concat', workspace: Any = ..., **options: Any) -> A:
        """Images `scale` times as high and wide.

        `nearest` repeats pixels. Further inputs are enlarged to the same size as the first, and then
        joined along the channels or summed. `bilinear` is a Deconvolution of each of `num_filter`
        channels by itself, and takes a weight that should start from the Bilinear initializer."""
    def _contrib_AdaptiveAvgPooling2D(self, data: A | None = None, output_size: int | Sequence[int] = (), **options: Unpack[Options]) -> A:
        """Average pooling with windows that give `output_size`: a side, or a height and a width."""
    def _contrib_BilinearResize2D(self, data: A | None = None, like: A | None = None, height: int = 1, width: int = 1, scale_height: float | None = None, scale_width: float | None = None, mode: Literal['size', 'odd_scale', 'like', 'to_even_down', 'to_even_up', 'to_odd_down', 'to_odd_up'] = 'size', align_corners: bool = True, **options: Unpack[Options]) -> A:
        """Images resized by linear interpolation, to a size that `mode` chooses.

        `size` takes `height` and `width`, or the scales where they are given. `odd_scale` scales an
        odd size n as `(n - 1) * scale + 1`. `like` takes the size of a second input. The others move
        each size by at most 1. `align_corners` lines up the corner pixels' centres, not their edges."""
    def _contrib_DeformableConvolution(self, data: A | None = None, offset: A | None = None, weight: A | None = None, bias: A | None = None, kernel: int | Sequence[int] = ..., stride: int | Sequence[int] = (), dilate: int | Sequence[int] = (), pad: int | Sequence[int] = (), num_filter: int = ..., num_group: int = 1, num_deformable_group: int = 1, no_bias: bool = False, layout: Literal['NCHW'] | None = None, *, workspace: Any = ..., **options: Unpack[Options]) -> A:
        """A 2-d convolution that interpolates `data` at each tap's place plus its `offset`.

        `offset` has the output's height and width, and a (down, across) pair of channels for each tap
        of each of `num_deformable_group` groups of channels."""
    def _contrib_DeformablePSROIPooling(self, data: A | None = None, rois: A | None = None, trans: A | None = None, spatial_scale: float = ..., output_dim: int = ..., group_size: int = ..., pooled_size: int = ..., part_size: int = 0, sample_per_part: int = 1, trans_std: float = 0.0, no_trans: bool = False, **options: Unpack[Options]) -> A:
        """`PSROIPooling` from interpolated samples, with each bin moved unless `no_trans`.

        `trans` is `(regions, 2 * classes, part_size, part_size)`: moves across and down, in units of
        `trans_std` times the region's size. The output channels are divided among the classes."""
    def _contrib_ModulatedDeformableConvolution(self, data: A | None = None, offset: A | None = None, mask: A | None = None, weight: A | None = None, bias: A | None = None, kernel: int | Sequence[int] = ..., stride: int | Sequence[int] = (), dilate: int | Sequence[int] = (), pad: int | Sequence[int] = (), num_filter: int = ..., num_group: int = 1, num_deformable_group: int = 1, no_bias: bool = False, layout: Literal['NCHW'] | None = None, *, workspace: Any = ..., im2col_step: Any = ..., **options: Unpack[Options]) -> A:
        """`DeformableConvolution` with each tap scaled by `mask`, and zeros all around the image."""
    def _contrib_MultiBoxDetection(self, cls_prob: A | None = None, loc_pred: A | None = None, anchor: A | None = None, clip: bool = True, threshold: float = 0.01, background_id: int = 0, nms_threshold: float = 0.5, force_suppress: bool = False, variances: float | Sequence[float] = (0.1, 0.1, 0.2, 0.2), nms_topk: int = -1, **options: Unpack[Options]) -> A:
        """Rows of (class, score, left, top, right, bottom), best first. A class of -1 marks no box.

        Classes are counted without the background. A box needs a score of `threshold`, a place among
        the `nms_topk` best, and no better box of its class (of any, if `force_suppress`) that overlaps
        it by `nms_threshold`."""
    def _contrib_MultiBoxPrior(self, data: A | None = None, sizes: float | Sequence[float] = (1.0,), ratios: float | Sequence[float] = (1.0,), clip: bool = False, steps: float | Sequence[float] = (-1.0, -1.0), offsets: float | Sequence[float] = (0.5, 0.5), **options: Unpack[Options]) -> A:
        """Corner anchors around each pixel, in fractions of the image, as `(1, anchors, 4)`.

        Each size comes with the first ratio, and then the first size with each other ratio. `steps`
        and `offsets` place the centres, for y and then x; a step that is not positive is one pixel."""
    def _contrib_MultiBoxTarget(self, anchor: A | None = None, label: A | None = None, cls_pred: A | None = None, overlap_threshold: float = 0.5, ignore_label: float = -1, negative_mining_ratio: float = -1, negative_mining_thresh: float = 0.5, minimum_negative_samples: int = 0, variances: float | Sequence[float] = (0.1, 0.1, 0.2, 0.2), **options: Unpack[Options]) -> Any:
        """What each anchor should predict: its offsets, their mask, and its class (0 is background).

        `label` has rows of (class, left, top, right, bottom), ended by a class of -1. Each box gets
        its best anchor, and those that overlap it by over `overlap_threshold`. With a positive
        `negative_mining_ratio`, only the worst-predicted background anchors count, and the others get
        `ignore_label`."""
    def _contrib_MultiProposal(self, cls_prob: A | None = None, bbox_pred: A | None = None, im_info: A | None = None, rpn_pre_nms_top_n: int = 6000, rpn_post_nms_top_n: int = 300, threshold: float = 0.7, rpn_min_size: int = 16, scales: float | Sequence[float] = (4, 8, 16, 32), ratios: float | Sequence[float] = (0.5, 1, 2), feature_stride: int = 16, output_score: bool = False, iou_loss: bool = False, **options: Unpack[Options]) -> Any:
        """`rpn_post_nms_top_n` regions of each image, as rows of (image, left, top, right, bottom).

        `cls_prob` has the background scores of a pixel's anchors, then their object scores. `im_info`
        has each image's height, width and scale. With `iou_loss`, `bbox_pred` moves the corners rather
        than the centre and size. If too few regions survive, they repeat."""
    def _contrib_PSROIPooling(self, data: A | None = None, rois: A | None = None, spatial_scale: float = ..., output_dim: int = ..., pooled_size: int = ..., group_size: int = 0, **options: Unpack[Options]) -> A:
        """The mean in each bin of each region, read from channels that belong to that bin.

        `data` has `output_dim * group_size**2` channels, and `group_size` is `pooled_size` by default."""
    def _contrib_ROIAlign(self, data: A | None = None, rois: A | None = None, pooled_size: int | Sequence[int] = ..., spatial_scale: float = ..., sample_ratio: int = -1, position_sensitive: bool = False, aligned: bool = False, **options: Unpack[Options]) -> A:
        """The mean of evenly spaced, interpolated samples in each bin of each region.

        A bin has `sample_ratio` samples along a side, or about one to a pixel. `aligned` puts pixels'
        centres at halves. With `position_sensitive`, each bin reads channels of its own."""
    def _contrib_RROIAlign(self, data: A | None = None, rois: A | None = None, pooled_size: int | Sequence[int] = ..., spatial_scale: float = ..., sampling_ratio: int = -1, **options: Unpack[Options]) -> A:
        """`ROIAlign` for turned regions, each `(image, centre x, centre y, width, height, degrees)`."""
    def _contrib_SparseEmbedding(self, data: A | None = None, weight: A | None = None, input_dim: int = ..., output_dim: int = ..., dtype: Any = None, sparse_grad: bool = False, **options: Unpack[Options]) -> A:
        """`Embedding`, always with a row_sparse gradient."""
    def _contrib_SyncBatchNorm(self, data: A | None = None, gamma: A | None = None, beta: A | None = None, moving_mean: A | None = None, moving_var: A | None = None, eps: float = 0.001, momentum: float = 0.9, fix_gamma: bool = True, use_global_stats: bool = False, output_mean_var: bool = False, axis: int = 1, ndev: int = 1, *, key: Any = ..., **options: Unpack[Options]) -> Any:
        """BatchNorm over a batch that is divided among `ndev` contexts.

        In training, each context's result is ready once all have called the operator with this `key`."""
    def _contrib_allclose(self, a: A | None = None, b: A | None = None, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = True, **options: Unpack[Options]) -> A:
        """A uint8 1 if `abs(a - b) <= atol + rtol * abs(b)` everywhere, and otherwise 0."""
    def _contrib_arange_like(self, data: A | None = None, start: float = 0, step: float = 1, repeat: int = 1, ctx: Any = None, axis: int | None = None, **options: Any) -> A:
        """`start`, `start + step` and so on, in the shape of `data` or as long as its `axis`."""
    def _contrib_bipartite_matching(self, data: A | None = None, is_ascend: bool = False, threshold: float = ..., topk: int = -1, **options: Unpack[Options]) -> Any:
        """Pairs rows with columns, best score first: each row's column, and each column's row, or -1.

        Scores must be above `threshold`, or below it if `is_ascend`. A positive `topk` is the most
        pairs to make."""
    def _contrib_boolean_mask(self, data: A | None = None, index: A | None = None, axis: int = 0, **options: Unpack[Options]) -> A:
        """The slices of `data` along `axis` where the vector `index` is not zero.

        The result's size depends on values, so the call waits for them."""
    def _contrib_box_decode(self, data: A | None = None, anchors: A | None = None, std0: float = 1, std1: float = 1, std2: float = 1, std3: float = 1, clip: float = -1, format: Literal['corner', 'center'] = 'center', **options: Unpack[Options]) -> A:
        """The corner boxes that standardized offsets mean. A positive `clip` caps the log of growth."""
    def _contrib_box_encode(self, samples: A | None = None, matches: A | None = None, anchors: A | None = None, refs: A | None = None, means: A | None = None, stds: A | None = None, **options: Unpack[Options]) -> Any:
        """The offsets from corner anchors to the `refs` that they match, and a mask of those that do.

        An anchor has a match where `samples` is 1. Offsets are standardized by `means` and `stds`."""
    def _contrib_box_iou(self, lhs: A | None = None, rhs: A | None = None, format: Literal['corner', 'center'] = 'corner', **options: Unpack[Options]) -> A:
        """Intersection over union, for every box of `lhs` with every box of `rhs`."""
    def _contrib_box_nms(self, data: A | None = None, overlap_thresh: float = 0.5, valid_thresh: float = 0, topk: int = -1, coord_start: int = 2, score_index: int = 1, id_index: int = -1, background_id: int = -1, force_suppress: bool = False, in_format: Literal['corner', 'center'] = 'corner', out_format: Literal['corner', 'center'] = 'corner', **options: Unpack[Options]) -> A:
        """Rows of detections, best first, without those that a better one overlaps. -1 fills the rest.

        A row has its box at `coord_start`, its score at `score_index` and perhaps its class at
        `id_index`. It takes part if its score is above `valid_thresh`, its class is not
        `background_id`, and it is among the `topk` best. Classes are kept apart unless
        `force_suppress`."""
    def _contrib_count_sketch(self, data: A | None = None, h: A | None = None, s: A | None = None, out_dim: int = ..., *, processing_batch_size: Any = ..., **options: Unpack[Options]) -> A:
        """`out[..., h[i]] += s[i] * data[..., i]`, where the last axis has `out_dim` items."""
    def _contrib_div_sqrt_dim(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """`data` divided by the square root of the size of its last axis."""
    def _contrib_fft(self, data: A | None = None, *, compute_size: Any = ..., **options: Unpack[Options]) -> A:
        """The Fourier transform along the last axis, with real and imaginary parts in turn."""
    def _contrib_getnnz(self, data: A | None = None, axis: int | None = None, **options: Unpack[Options]) -> A:
        """How many values a matrix stores, in all or along `axis`. A dense one counts its non-zeros."""
    def _contrib_gradientmultiplier(self, data: A | None = None, scalar: float = 1, *, is_int: Any = ..., **options: Unpack[Options]) -> A:
        """`data` itself, but its gradient is multiplied by `scalar`."""
    def _contrib_group_adagrad_update(self, weight: A | None = None, grad: A | None = None, history: A | None = None, lr: float = ..., rescale_grad: float = 1.0, clip_gradient: float = -1.0, epsilon: float = 1e-05, **options: Unpack[Options]) -> A:
        """AdaGrad with one `history` for each row, to which its mean squared gradient is added."""
    def _contrib_hawkesll(self, lda: A | None = None, alpha: A | None = None, beta: A | None = None, state: A | None = None, lags: A | None = None, marks: A | None = None, valid_length: A | None = None, max_time: A | None = None, **options: Unpack[Options]) -> Any:
        """The log-likelihood of each sequence of events up to `max_time`, and the `state` by then.

        The intensity of a mark is `lda + alpha * beta * state`. Its state decays at the rate `beta`,
        and rises by 1 at each of its events. `lags` are the times between events, of which the first
        `valid_length` count."""
    def _contrib_ifft(self, data: A | None = None, *, compute_size: Any = ..., **options: Unpack[Options]) -> A:
        """The real part of the inverse of `fft`, not divided by the length."""
    def _contrib_index_array(self, data: A | None = None, axes: int | Sequence[int] | None = None, **options: Unpack[Options]) -> A:
        """The int64 coordinates of each element along `axes` (all by default), as a new last axis."""
    def _contrib_index_copy(self, old_tensor: A | None = None, index_vector: A | None = None, new_tensor: A | None = None, **options: Unpack[Options]) -> A:
        """`old_tensor` with the rows of `new_tensor` in place of its rows `index_vector`."""
    def _contrib_interleaved_matmul_encdec_qk(self, queries: A | None = None, keys_values: A | None = None, heads: int = ..., **options: Unpack[Options]) -> A:
        """`queries @ keys.T / sqrt(features)` for each head, with the keys from another sequence."""
    def _contrib_interleaved_matmul_encdec_valatt(self, keys_values: A | None = None, attention: A | None = None, heads: int = ..., **options: Unpack[Options]) -> A:
        """`attention @ values` for each head, from a projection of keys and values."""
    def _contrib_interleaved_matmul_selfatt_qk(self, queries_keys_values: A | None = None, heads: int = ..., **options: Unpack[Options]) -> A:
        """`queries @ keys.T / sqrt(features)` for each head, from one projection of three parts."""
    def _contrib_interleaved_matmul_selfatt_valatt(self, queries_keys_values: A | None = None, attention: A | None = None, heads: int = ..., **options: Unpack[Options]) -> A:
        """`attention @ values` for each head, from one projection of three parts."""
    def _contrib_isfinite(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """1 where `data` is neither infinite nor NaN, and 0 elsewhere."""
    def _contrib_isinf(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """1 where `data` is infinite, and 0 elsewhere."""
    def _contrib_isnan(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """1 where `data` is NaN, and 0 elsewhere."""
    def _contrib_quadratic(self, data: A | None = None, a: float = 0, b: float = 0, c: float = 0, **options: Unpack[Options]) -> A:
        """`a * data**2 + b * data + c`."""
    def _contrib_round_ste(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """`round`, through which the gradient passes unchanged."""
    def _contrib_sign_ste(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """`sign`, through which the gradient passes unchanged."""
    def _copy(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """A copy of `data`."""
    def _image_adjust_lighting(self, data: A | None = None, alpha: float | Sequence[float] = ..., **options: Unpack[Options]) -> A:
        """The image shifted by `alpha` along the three principal components of ImageNet's colours."""
    def _image_crop(self, data: A | None = None, x: int = ..., y: int = ..., width: int = ..., height: int = ..., **options: Unpack[Options]) -> A:
        """The window of `width` by `height` pixels whose top left corner is at `x`, `y`."""
    def _image_flip_left_right(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """The mirror image."""
    def _image_flip_top_bottom(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """The image upside down."""
    def _image_normalize(self, data: A | None = None, mean: float | Sequence[float] = (0.0,), std: float | Sequence[float] = (1.0,), **options: Unpack[Options]) -> A:
        """`(data - mean) / std` for `(channels, height, width)`. One number serves every channel."""
    def _image_random_brightness(self, data: A | None = None, min_factor: float = ..., max_factor: float = ..., **options: Unpack[Options]) -> A:
        """The image times a random factor."""
    def _image_random_color_jitter(self, data: A | None = None, brightness: float = ..., contrast: float = ..., saturation: float = ..., hue: float = ..., **options: Unpack[Options]) -> A:
        """The four random changes of colour in a random order, each by up to its amount either way."""
    def _image_random_contrast(self, data: A | None = None, min_factor: float = ..., max_factor: float = ..., **options: Unpack[Options]) -> A:
        """The image with each pixel's distance from the mean grey multiplied by a random factor."""
    def _image_random_flip_left_right(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """The image or its mirror image, at even odds."""
    def _image_random_flip_top_bottom(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """The image upright or upside down, at even odds."""
    def _image_random_hue(self, data: A | None = None, min_factor: float = ..., max_factor: float = ..., **options: Unpack[Options]) -> A:
        """The image with its hues turned by a random fraction of the colour wheel."""
    def _image_random_lighting(self, data: A | None = None, alpha_std: float = 0.05, **options: Unpack[Options]) -> A:
        """`adjust_lighting` by Gaussian amounts of standard deviation `alpha_std`."""
    def _image_random_saturation(self, data: A | None = None, min_factor: float = ..., max_factor: float = ..., **options: Unpack[Options]) -> A:
        """The image with each pixel's distance from its own grey multiplied by a random factor."""
    def _image_resize(self, data: A | None = None, size: int | Sequence[int] = ..., keep_ratio: bool = False, interp: int = 1, **options: Unpack[Options]) -> A:
        """The image at `size`: `(width, height)`, or one number for both.

        With `keep_ratio`, one number is the shorter side. `interp` is 0 for the nearest pixel, 1 for
        bilinear, 2 for bicubic, 3 for the mean over an area, and 4 for Lanczos."""
    def _image_to_tensor(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """The image as float32 `(channels, height, width)`, divided by 255."""
    def _linalg_det(self, A: A | None = None, **options: Unpack[Options]) -> Any:
        """The determinant of each square matrix."""
    def _linalg_extractdiag(self, A: A | None = None, offset: int = 0, **options: Unpack[Options]) -> A:
        """Diagonal `offset` of each square matrix. Positive ones are above the main diagonal."""
    def _linalg_extracttrian(self, A: A | None = None, offset: int = 0, lower: bool = True, **options: Unpack[Options]) -> A:
        """A triangle of each square matrix: a lower one row by row, an upper one column by column.

        It starts at diagonal `offset`, whose sign says which it is; at 0, `lower` does."""
    def _linalg_gelqf(self, A: A | None = None, **options: Unpack[Options]) -> Any:
        """Q with orthonormal rows, and the lower triangular L, for which `L @ Q` is A."""
    def _linalg_gemm(self, A: A | None = None, B: A | None = None, C: A | None = None, transpose_a: bool = False, transpose_b: bool = False, alpha: float = 1, beta: float = 1, axis: int = -2, **options: Unpack[Options]) -> A:
        """`alpha * A @ B + beta * C`, with A or B transposed first. The rows run along `axis`."""
    def _linalg_gemm2(self, A: A | None = None, B: A | None = None, transpose_a: bool = False, transpose_b: bool = False, alpha: float = 1, axis: int = -2, **options: Unpack[Options]) -> A:
        """`alpha * A @ B`, with either transposed first. The matrices' rows run along `axis`."""
    def _linalg_inverse(self, A: A | None = None, **options: Unpack[Options]) -> A:
        """The inverse of each square matrix."""
    def _linalg_makediag(self, A: A | None = None, offset: int = 0, **options: Unpack[Options]) -> A:
        """Square matrices with each vector on diagonal `offset`, and zeros elsewhere."""
    def _linalg_maketrian(self, A: A | None = None, offset: int = 0, lower: bool = True, **options: Unpack[Options]) -> A:
        """The square matrices from which `extracttrian` would take these vectors; zeros elsewhere."""
    def _linalg_potrf(self, A: A | None = None, **options: Unpack[Options]) -> A:
        """The lower triangular L for which `L @ L.T` is the symmetric, positive definite A."""
    def _linalg_potri(self, A: A | None = None, **options: Unpack[Options]) -> A:
        """The inverse of `A @ A.T`, for a lower triangular A such as `potrf` gives."""
    def _linalg_slogdet(self, A: A | None = None, **options: Unpack[Options]) -> Any:
        """The sign of each square matrix's determinant, and the logarithm of its absolute value."""
    def _linalg_sumlogdiag(self, A: A | None = None, **options: Unpack[Options]) -> A:
        """The sum of the logarithms on each matrix's diagonal."""
    def _linalg_syevd(self, A: A | None = None, **options: Unpack[Options]) -> Any:
        """The eigenvectors of the symmetric A, as rows, and its eigenvalues in rising order.

        Each vector's largest element is positive."""
    def _linalg_syrk(self, A: A | None = None, transpose: bool = False, alpha: float = 1, **options: Unpack[Options]) -> A:
        """`alpha * A @ A.T`, or `alpha * A.T @ A` if `transpose`."""
    def _linalg_trmm(self, A: A | None = None, B: A | None = None, transpose: bool = False, rightside: bool = False, lower: bool = True, alpha: float = 1, **options: Unpack[Options]) -> A:
        """`alpha * A @ B`, or `alpha * B @ A` if `rightside`, using only one triangle of A."""
    def _linalg_trsm(self, A: A | None = None, B: A | None = None, transpose: bool = False, rightside: bool = False, lower: bool = True, alpha: float = 1, **options: Unpack[Options]) -> A:
        """The X for which `A @ X`, or `X @ A` if `rightside`, is `alpha * B`. A is triangular."""
    def _np_cumsum(self, a: A | None = None, axis: int | None = None, dtype: Any = None, **options: Unpack[Options]) -> A:
        """Running totals along `axis`, or along the flattened array without one."""
    def _random_bits(self, seed: A | None = None, shape: int | Sequence[int] = ..., skip: int = 0, **options: Unpack[Options]) -> A:
        """Whole numbers below `2 ** RANDOM_BITS` as float32, from `skip` into the seed's sequence."""
    def _random_exponential(self, lam: float = 1, shape: int | Sequence[int] | None = None, ctx: Any = None, dtype: Any = None, **options: Any) -> A:
        """Exponential samples at the rate `lam`: the mean is `1 / lam`.

        Fills an array of `shape`."""
    def _random_exponential_like(self, data: A | None = None, lam: float = 1, **options: Unpack[Options]) -> A:
        """Exponential samples at the rate `lam`: the mean is `1 / lam`.

        Fills an array of the shape and type of `data`."""
    def _random_gamma(self, alpha: float = 1, beta: float = 1, shape: int | Sequence[int] | None = None, ctx: Any = None, dtype: Any = None, **options: Any) -> A:
        """Gamma samples of shape parameter `alpha` and scale `beta`: the mean is `alpha * beta`.

        Fills an array of `shape`."""
    def _random_gamma_like(self, data: A | None = None, alpha: float = 1, beta: float = 1, **options: Unpack[Options]) -> A:
        """Gamma samples of shape parameter `alpha` and scale `beta`: the mean is `alpha * beta`.

        Fills an array of the shape and type of `data`."""
    def _random_generalized_negative_binomial(self, mu: float = 1, alpha: float = 1, shape: int | Sequence[int] | None = None, ctx: Any = None, dtype: Any = None, **options: Any) -> A:
        """Counts with mean `mu` and variance `mu + alpha * mu**2`, as floats.

        Fills an array of `shape`."""
    def _random_generalized_negative_binomial_like(self, data: A | None = None, mu: float = 1, alpha: float = 1, **options: Unpack[Options]) -> A:
        """Counts with mean `mu` and variance `mu + alpha * mu**2`, as floats.

        Fills an array of the shape and type of `data`."""
    def _random_negative_binomial(self, k: float = 1, p: float = 1, shape: int | Sequence[int] | None = None, ctx: Any = None, dtype: Any = None, **options: Any) -> A:
        """The number of failures before `k` successes, each trial succeeding with probability `p`.

        Fills an array of `shape`."""
    def _random_negative_binomial_like(self, data: A | None = None, k: float = 1, p: float = 1, **options: Unpack[Options]) -> A:
        """The number of failures before `k` successes, each trial succeeding with probability `p`.

        Fills an array of the shape and type of `data`."""
    def _random_normal(self, loc: float = 0, scale: float = 1, shape: int | Sequence[int] | None = None, ctx: Any = None, dtype: Any = None, **options: Any) -> A:
        """Gaussian samples with the given mean and standard deviation.

        Fills an array of `shape`."""
    def _random_normal_like(self, data: A | None = None, loc: float = 0, scale: float = 1, **options: Unpack[Options]) -> A:
        """Gaussian samples with the given mean and standard deviation.

        Fills an array of the shape and type of `data`."""
    def _random_pdf_dirichlet(self, sample: A | None = None, alpha: A | None = None, is_log: bool = False, **options: Unpack[Options]) -> A:
        """The Dirichlet density of each vector along the last axis. `is_log` gives the logarithm."""
    def _random_pdf_exponential(self, sample: A | None = None, lam: A | None = None, is_log: bool = False, **options: Unpack[Options]) -> A:
        """The exponential density of rate `lam`.

        The parameters' shape begins that of `sample`. `is_log` gives the logarithm."""
    def _random_pdf_gamma(self, sample: A | None = None, alpha: A | None = None, beta: A | None = None, is_log: bool = False, **options: Unpack[Options]) -> A:
        """The gamma density of shape `alpha` and rate `beta`.

        The parameters' shape begins that of `sample`. `is_log` gives the logarithm."""
    def _random_pdf_generalized_negative_binomial(self, sample: A | None = None, mu: A | None = None, alpha: A | None = None, is_log: bool = False, **options: Unpack[Options]) -> A:
        """The probability of each count, for the mean `mu` and the variance `mu + alpha * mu**2`.

        The parameters' shape begins that of `sample`. `is_log` gives the logarithm."""
    def _random_pdf_negative_binomial(self, sample: A | None = None, k: A | None = None, p: A | None = None, is_log: bool = False, **options: Unpack[Options]) -> A:
        """The probability of so many failures before `k` successes, each of probability `p`.

        The parameters' shape begins that of `sample`. `is_log` gives the logarithm."""
    def _random_pdf_normal(self, sample: A | None = None, mu: A | None = None, sigma: A | None = None, is_log: bool = False, **options: Unpack[Options]) -> A:
        """The Gaussian density of mean `mu` and standard deviation `sigma`.

        The parameters' shape begins that of `sample`. `is_log` gives the logarithm."""
    def _random_pdf_poisson(self, sample: A | None = None, lam: A | None = None, is_log: bool = False, **options: Unpack[Options]) -> A:
        """The Poisson probability of each count, for the mean `lam`.

        The parameters' shape begins that of `sample`. `is_log` gives the logarithm."""
    def _random_pdf_uniform(self, sample: A | None = None, low: A | None = None, high: A | None = None, is_log: bool = False, **options: Unpack[Options]) -> A:
        """The uniform density, `1 / (high - low)` from `low` to `high`.

        The parameters' shape begins that of `sample`. `is_log` gives the logarithm."""
    def _random_poisson(self, lam: float = 1, shape: int | Sequence[int] | None = None, ctx: Any = None, dtype: Any = None, **options: Any) -> A:
        """Poisson counts with mean `lam`, as floats.

        Fills an array of `shape`."""
    def _random_poisson_like(self, data: A | None = None, lam: float = 1, **options: Unpack[Options]) -> A:
        """Poisson counts with mean `lam`, as floats.

        Fills an array of the shape and type of `data`."""
    def _random_randint(self, low: int = ..., high: int = ..., shape: int | Sequence[int] | None = None, ctx: Any = None, dtype: Any = None, **options: Any) -> A:
        """Integers from `low` up to but not including `high`, all equally likely."""
    def _random_uniform(self, low: float = 0, high: float = 1, shape: int | Sequence[int] | None = None, ctx: Any = None, dtype: Any = None, **options: Any) -> A:
        """Samples spread evenly from `low` up to `high`.

        Fills an array of `shape`."""
    def _random_uniform_like(self, data: A | None = None, low: float = 0, high: float = 1, **options: Unpack[Options]) -> A:
        """Samples spread evenly from `low` up to `high`.

        Fills an array of the shape and type of `data`."""
    def _ravel_multi_index(self, data: A | None = None, shape: int | Sequence[int] = ..., **options: Unpack[Options]) -> A:
        """For each column of coordinates, its position in a flattened array of `shape`."""
    def _sample_exponential(self, lam: A | None = None, shape: int | Sequence[int] = (), dtype: Any = None, **options: Unpack[Options]) -> A:
        """Exponential samples at the rate `lam`: the mean is `1 / lam`.

        Draws `shape` samples for each element of the parameters, whose axes come first."""
    def _sample_gamma(self, alpha: A | None = None, beta: A | None = None, shape: int | Sequence[int] = (), dtype: Any = None, **options: Unpack[Options]) -> A:
        """Gamma samples of shape parameter `alpha` and scale `beta`: the mean is `alpha * beta`.

        Draws `shape` samples for each element of the parameters, whose axes come first."""
    def _sample_generalized_negative_binomial(self, mu: A | None = None, alpha: A | None = None, shape: int | Sequence[int] = (), dtype: Any = None, **options: Unpack[Options]) -> A:
        """Counts with mean `mu` and variance `mu + alpha * mu**2`, as floats.

        Draws `shape` samples for each element of the parameters, whose axes come first."""
    def _sample_multinomial(self, data: A | None = None, shape: int | Sequence[int] = (), get_prob: bool = False, dtype: Any = 'int32', **options: Unpack[Options]) -> Any:
        """`shape` indices for each row of probabilities along the last axis of `data`.

        A row that does not add up to 1 is divided by its sum. With `get_prob`, also the logarithm
        of each one's probability, which has a gradient."""
    def _sample_negative_binomial(self, k: A | None = None, p: A | None = None, shape: int | Sequence[int] = (), dtype: Any = None, **options: Unpack[Options]) -> A:
        """The number of failures before `k` successes, each trial succeeding with probability `p`.

        Draws `shape` samples for each element of the parameters, whose axes come first."""
    def _sample_normal(self, mu: A | None = None, sigma: A | None = None, shape: int | Sequence[int] = (), dtype: Any = None, **options: Unpack[Options]) -> A:
        """Gaussian samples with the given mean and standard deviation.

        Draws `shape` samples for each element of the parameters, whose axes come first."""
    def _sample_poisson(self, lam: A | None = None, shape: int | Sequence[int] = (), dtype: Any = None, **options: Unpack[Options]) -> A:
        """Poisson counts with mean `lam`, as floats.

        Draws `shape` samples for each element of the parameters, whose axes come first."""
    def _sample_uniform(self, low: A | None = None, high: A | None = None, shape: int | Sequence[int] = (), dtype: Any = None, **options: Unpack[Options]) -> A:
        """Samples spread evenly from `low` up to `high`.

        Draws `shape` samples for each element of the parameters, whose axes come first."""
    def _shuffle(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """`data` with the items along its first axis in a random order."""
    def _sparse_adagrad_update(self, weight: A | None = None, grad: A | None = None, history: A | None = None, lr: float = ..., epsilon: float = 1e-07, wd: float = 0.0, rescale_grad: float = 1.0, clip_gradient: float = -1.0, **options: Unpack[Options]) -> A:
        """AdaGrad: the gradient is divided by the root of `history`, the sum of its squares so far."""
    def _sparse_retain(self, data: A | None = None, indices: A | None = None, **options: Unpack[Options]) -> A:
        """`data` with zeros in all rows but those in `indices`, which a row_sparse result stores."""
    def _unravel_index(self, data: A | None = None, shape: int | Sequence[int] = ..., **options: Unpack[Options]) -> A:
        """For each position in a flattened array of `shape`, its coordinates along a new first axis."""
    def abs(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Absolute value. Its gradient at 0 is 0."""
    def adam_update(self, weight: A | None = None, grad: A | None = None, mean: A | None = None, var: A | None = None, lr: float = ..., beta1: float = 0.9, beta2: float = 0.999, epsilon: float = 1e-08, wd: float = 0.0, rescale_grad: float = 1.0, clip_gradient: float = -1.0, lazy_update: bool = True, **options: Unpack[Options]) -> A:
        """Adam: `weight - lr * mean / (sqrt(var) + epsilon)`. Any bias correction is part of `lr`."""
    def add_n(self, *args: A | None, **options: Any) -> A:
        """The sum of any number of arrays of one shape."""
    def all_finite(self, data: A | None = None, init_output: bool = True, **options: Unpack[Options]) -> A:
        """1 if `data` holds neither NaN nor an infinity, and otherwise 0.

        Without `init_output`, `out` keeps its value unless the answer is 0."""
    def amp_cast(self, data: A | None = None, dtype: Any = ..., **options: Unpack[Options]) -> A:
        """As `cast`, but `Symbol.save` and `export` leave it out unless told otherwise."""
    def amp_multicast(self, *data: A | None, num_outputs: int = ..., cast_narrow: bool = False, **options: Any) -> Any:
        """Each array in the widest of their types, or in the narrowest with `cast_narrow`."""
    def arccos(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Inverse cosine, in radians."""
    def arccosh(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Inverse hyperbolic cosine."""
    def arcsin(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Inverse sine, in radians."""
    def arcsinh(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Inverse hyperbolic sine."""
    def arctan(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Inverse tangent, in radians."""
    def arctanh(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Inverse hyperbolic tangent."""
    def argmax(self, data: A | None = None, axis: int | None = None, keepdims: bool = False, **options: Unpack[Options]) -> A:
        """The index of the first largest value along `axis`, or in the flattened array without one.

        The result has the input's type, or int64 if that cannot hold every position."""
    def argmax_channel(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """`argmax` along axis 1."""
    def argmin(self, data: A | None = None, axis: int | None = None, keepdims: bool = False, **options: Unpack[Options]) -> A:
        """The index of the first smallest value along `axis`, or in the flattened array without one.

        The result has the input's type, or int64 if that cannot hold every position."""
    def argsort(self, data: A | None = None, axis: int | None = -1, is_ascend: bool = True, dtype: Any = None, **options: Unpack[Options]) -> A:
        """The indices that put `data` in order along `axis`, or the flattened array if it is None.

        Without `dtype` they are float32, or int64 if that cannot hold them all."""
    def batch_dot(self, lhs: A | None = None, rhs: A | None = None, transpose_a: bool = False, transpose_b: bool = False, forward_stype: Literal['default', 'csr', 'row_sparse'] | None = None, **options: Unpack[Options]) -> A:
        """One matrix product for each index of the leading axes, which must be the same in both."""
    def batch_take(self, a: A | None = None, indices: A | None = None, **options: Unpack[Options]) -> A:
        """`a[i, indices[i]]` for each row i. `pick` does this along any axis."""
    def broadcast_add(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """`lhs + rhs`.

        The shapes broadcast as in NumPy."""
    def broadcast_axis(self, data: A | None = None, axis: int | Sequence[int] = (), size: int | Sequence[int] = (), **options: Unpack[Options]) -> A:
        """`data` with each axis in `axis` stretched from 1 to its entry in `size`."""
    def broadcast_div(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """`lhs / rhs`. Integers give float32.

        The shapes broadcast as in NumPy."""
    def broadcast_equal(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """1 where `lhs == rhs` and 0 elsewhere, in the inputs' type.

        The shapes broadcast as in NumPy."""
    def broadcast_greater(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """1 where `lhs > rhs` and 0 elsewhere, in the inputs' type.

        The shapes broadcast as in NumPy."""
    def broadcast_greater_equal(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """1 where `lhs >= rhs` and 0 elsewhere, in the inputs' type.

        The shapes broadcast as in NumPy."""
    def broadcast_hypot(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """`sqrt(lhs**2 + rhs**2)`, without overflow on the way.

        The shapes broadcast as in NumPy."""
    def broadcast_lesser(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """1 where `lhs < rhs` and 0 elsewhere, in the inputs' type.

        The shapes broadcast as in NumPy."""
    def broadcast_lesser_equal(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """1 where `lhs <= rhs` and 0 elsewhere, in the inputs' type.

        The shapes broadcast as in NumPy."""
    def broadcast_like(self, lhs: A | None = None, rhs: A | None = None, lhs_axes: int | Sequence[int] | None = None, rhs_axes: int | Sequence[int] | None = None, **options: Unpack[Options]) -> A:
        """`lhs` stretched to the shape of `rhs`, or its `lhs_axes` to the sizes of `rhs_axes`."""
    def broadcast_logical_and(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """1 where neither is zero and 0 elsewhere, in the inputs' type.

        The shapes broadcast as in NumPy."""
    def broadcast_logical_or(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """1 where either is not zero and 0 elsewhere, in the inputs' type.

        The shapes broadcast as in NumPy."""
    def broadcast_logical_xor(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """1 where exactly one is zero and 0 elsewhere, in the inputs' type.

        The shapes broadcast as in NumPy."""
    def broadcast_maximum(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """The larger of `lhs` and `rhs`. In a tie, each gets half of the gradient.

        The shapes broadcast as in NumPy."""
    def broadcast_minimum(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """The smaller of `lhs` and `rhs`. In a tie, each gets half of the gradient.

        The shapes broadcast as in NumPy."""
    def broadcast_mod(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """`lhs % rhs`, with the sign of `rhs`.

        The shapes broadcast as in NumPy."""
    def broadcast_mul(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """`lhs * rhs`.

        The shapes broadcast as in NumPy."""
    def broadcast_not_equal(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """1 where `lhs != rhs` and 0 elsewhere, in the inputs' type.

        The shapes broadcast as in NumPy."""
    def broadcast_power(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """`lhs ** rhs`.

        The shapes broadcast as in NumPy."""
    def broadcast_sub(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """`lhs - rhs`.

        The shapes broadcast as in NumPy."""
    def broadcast_to(self, data: A | None = None, shape: int | Sequence[int] = ..., **options: Unpack[Options]) -> A:
        """`data` with axes of size 1 stretched to `shape`, in which 0 keeps a size."""
    def cached_attention(self, query: A | None = None, key: A | None = None, value: A | None = None, keys: A | None = None, values: A | None = None, filled: A | None = None, scale: float | None = None, layout: Literal['BHLD', 'BLHD'] = 'BHLD', **options: Unpack[Options]) -> A:
        """Causal attention over all the keys and values so far, to which it adds the new ones.

        `keys` and `values` are `(batch, heads, capacity, width)`, and `filled` is one int64 that says
        how many positions they hold. All three are changed in place, so the shapes stay the same from
        step to step. The other inputs are those of `scaled_dot_product_attention`."""
    def cast_storage(self, data: A | None = None, stype: Literal['default', 'csr', 'row_sparse'] = ..., **options: Unpack[Options]) -> A:
        """A copy of `data` that is stored as `stype` says. Sparse storage leaves out zeros."""
    def cbrt(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Cube root."""
    def ceil(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Round up."""
    def clip(self, data: A | None = None, a_min: float = ..., a_max: float = ..., **options: Unpack[Options]) -> A:
        """`data` held between `a_min` and `a_max`. The gradient passes at the bounds themselves."""
    def col2im(self, data: A | None = None, output_size: int | Sequence[int] = ..., kernel: int | Sequence[int] = ..., stride: int | Sequence[int] = (), dilate: int | Sequence[int] = (), pad: int | Sequence[int] = (), **options: Unpack[Options]) -> A:
        """Images of `output_size`, to which each column of `im2col` is added where it came from."""
    def cos(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Cosine of an angle in radians."""
    def cosh(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Hyperbolic cosine."""
    def degrees(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Radians to degrees."""
    def depth_to_space(self, data: A | None = None, block_size: int = ..., **options: Unpack[Options]) -> A:
        """Spreads channels over blocks of pixels: `(n, b*b*c, h, w)` gives `(n, c, h*b, w*b)`."""
    def diag(self, data: A | None = None, k: int = 0, axis1: int = 0, axis2: int = 1, **options: Unpack[Options]) -> A:
        """Diagonal `k` of the planes spanned by `axis1` and `axis2`, as the last axis.

        A vector instead gives a matrix with it on diagonal `k`. Positive `k` is above the main one."""
    def dot(self, lhs: A | None = None, rhs: A | None = None, transpose_a: bool = False, transpose_b: bool = False, forward_stype: Literal['default', 'csr', 'row_sparse'] | None = None, **options: Unpack[Options]) -> A:
        """The sum of products over the last axis of `lhs` and the first axis of `rhs`.

        `transpose_a` sums over the first axis of `lhs` instead, and `transpose_b` over the last of
        `rhs`. Two vectors give shape `(1,)`. `forward_stype` says how to store the result."""
    def elemwise_add(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """`lhs + rhs`.

        The two shapes must be equal."""
    def elemwise_div(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """`lhs / rhs`. Integers give float32.

        The two shapes must be equal."""
    def elemwise_mul(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """`lhs * rhs`.

        The two shapes must be equal."""
    def elemwise_sub(self, lhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """`lhs - rhs`.

        The two shapes must be equal."""
    def erf(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Gauss's error function."""
    def erfinv(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Inverse of `erf`."""
    def exp(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """`e ** data`."""
    def expand_dims(self, data: A | None = None, axis: int = ..., **options: Unpack[Options]) -> A:
        """`data` with a new axis of size 1 at position `axis`."""
    def expm1(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """`exp(data) - 1`, accurate near 0."""
    def fill_element_0index(self, lhs: A | None = None, mhs: A | None = None, rhs: A | None = None, **options: Unpack[Options]) -> A:
        """`lhs` with `mhs[i]` in place of `lhs[i, rhs[i]]`, for each row i."""
    def fix(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Round towards zero."""
    def floor(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Round down."""
    def ftml_update(self, weight: A | None = None, grad: A | None = None, d: A | None = None, v: A | None = None, z: A | None = None, lr: float = ..., beta1: float = 0.6, beta2: float = 0.999, epsilon: float = 1e-08, t: float = ..., wd: float = 0.0, rescale_grad: float = 1.0, clip_grad: float = -1.0, **options: Unpack[Options]) -> A:
        """Follow the moving leader. `t` counts updates from 1."""
    def ftrl_update(self, weight: A | None = None, grad: A | None = None, z: A | None = None, n: A | None = None, lr: float = ..., lamda1: float = 0.01, beta: float = 1.0, wd: float = 0.0, rescale_grad: float = 1.0, clip_gradient: float = -1.0, **options: Unpack[Options]) -> A:
        """Follow the regularised leader. A weight is exactly 0 while `|z|` is within `lamda1`."""
    def gamma(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """The gamma function; `gamma(n + 1)` is the factorial of n."""
    def gammaln(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """`log(abs(gamma(data)))`, without overflow."""
    def gather_nd(self, data: A | None = None, indices: A | None = None, **options: Unpack[Options]) -> A:
        """`data[indices[0], indices[1], ...]`: the first axis of `indices` runs over coordinates."""
    def gelu_tanh(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """`data * (1 + tanh(sqrt(2 / pi) * (data + 0.044715 * data**3))) / 2`: nearly GELU."""
    def hard_sigmoid(self, data: A | None = None, alpha: float = 0.2, beta: float = 0.5, **options: Unpack[Options]) -> A:
        """`alpha * data + beta`, held between 0 and 1."""
    def im2col(self, data: A | None = None, kernel: int | Sequence[int] = ..., stride: int | Sequence[int] = (), dilate: int | Sequence[int] = (), pad: int | Sequence[int] = (), **options: Unpack[Options]) -> A:
        """Each window of `data` as a column: `(batch, channels * taps, positions)`."""
    def int8_dense(self, data: A | None = None, codes: A | None = None, scales: A | None = None, bias: A | None = None, no_bias: bool = False, **options: Unpack[Options]) -> A:
        """`data @ weight.T + bias` along the last axis, where `weight` is `codes` times `scales`.

        `codes` is int8 and `(units, features)`. `scales` is `(units, groups)`: each row is cut into
        that many equal groups."""
    def int8_embedding(self, data: A | None = None, codes: A | None = None, scales: A | None = None, dtype: Any = 'float32', **options: Unpack[Options]) -> A:
        """The row of `codes` times `scales` for each index, as `int8_dense` reads them."""
    def khatri_rao(self, *args: A | None, **options: Any) -> A:
        """The Kronecker product of the matrices' first columns, of their second, and so on."""
    def lamb_update_phase1(self, weight: A | None = None, grad: A | None = None, mean: A | None = None, var: A | None = None, beta1: float = 0.9, beta2: float = 0.999, epsilon: float = 1e-06, t: int = ..., bias_correction: bool = True, wd: float = ..., rescale_grad: float = 1.0, clip_gradient: float = -1.0, **options: Unpack[Options]) -> A:
        """LAMB's direction at update `t`: Adam's, plus `wd * weight`."""
    def lamb_update_phase2(self, weight: A | None = None, g: A | None = None, r1: A | None = None, r2: A | None = None, lr: float = ..., lower_bound: float = -1.0, upper_bound: float = -1.0, **options: Unpack[Options]) -> A:
        """`weight - lr * r1 / r2 * g`, where `r1` (held within bounds) and `r2` are their norms."""
    def log(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Natural logarithm."""
    def log10(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Logarithm to base 10."""
    def log1p(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """`log(1 + data)`, accurate near 0."""
    def log2(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Logarithm to base 2."""
    def log_softmax(self, data: A | None = None, axis: int = -1, temperature: float | None = None, dtype: Any = None, use_length: bool = False, **options: Unpack[Options]) -> A:
        """The logarithm of `softmax`, without its underflow."""
    def logical_not(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """1 where `data` is 0, and 0 elsewhere."""
    def make_loss(self, data: A | None = None, **options: Unpack[Options]) -> Any:
        """`data` as a loss: its gradient is 1 everywhere."""
    def max(self, data: A | None = None, axis: int | Sequence[int] | None = None, keepdims: bool = False, exclude: bool = False, **options: Unpack[Options]) -> A:
        """The largest value over `axis`. Elements that tie for it share the gradient."""
    def mean(self, data: A | None = None, axis: int | Sequence[int] | None = None, keepdims: bool = False, exclude: bool = False, **options: Unpack[Options]) -> A:
        """The mean over `axis`, or over the other axes if `exclude`; over everything by default."""
    def min(self, data: A | None = None, axis: int | Sequence[int] | None = None, keepdims: bool = False, exclude: bool = False, **options: Unpack[Options]) -> A:
        """The smallest value over `axis`. Elements that tie for it share the gradient."""
    def moments(self, data: A | None = None, axes: int | Sequence[int] | None = None, keepdims: bool = False, **options: Unpack[Options]) -> Any:
        """The mean and the (biased) variance over `axes`; over everything by default."""
    def mp_lamb_update_phase1(self, weight: A | None = None, grad: A | None = None, mean: A | None = None, var: A | None = None, weight32: A | None = None, beta1: float = 0.9, beta2: float = 0.999, epsilon: float = 1e-06, t: int = ..., bias_correction: bool = True, wd: float = ..., rescale_grad: float = 1.0, clip_gradient: float = -1.0, **options: Unpack[Options]) -> A:
        """`lamb_update_phase1` on `weight32`. The direction is float32."""
    def mp_lamb_update_phase2(self, weight: A | None = None, g: A | None = None, r1: A | None = None, r2: A | None = None, weight32: A | None = None, lr: float = ..., lower_bound: float = -1.0, upper_bound: float = -1.0, **options: Unpack[Options]) -> A:
        """`lamb_update_phase2` on `weight32`."""
    def mp_nag_mom_update(self, weight: A | None = None, grad: A | None = None, mom: A | None = None, weight32: A | None = None, lr: float = ..., momentum: float = 0.0, wd: float = 0.0, rescale_grad: float = 1.0, clip_gradient: float = -1.0, **options: Unpack[Options]) -> A:
        """`nag_mom_update` on `weight32`, a float32 copy that keeps what rounding would lose."""
    def mp_sgd_mom_update(self, weight: A | None = None, grad: A | None = None, mom: A | None = None, weight32: A | None = None, lr: float = ..., momentum: float = 0.0, wd: float = 0.0, rescale_grad: float = 1.0, clip_gradient: float = -1.0, lazy_update: bool = True, **options: Unpack[Options]) -> A:
        """`sgd_mom_update` on `weight32`, a float32 copy that keeps what rounding would lose."""
    def mp_sgd_update(self, weight: A | None = None, grad: A | None = None, weight32: A | None = None, lr: float = ..., wd: float = 0.0, rescale_grad: float = 1.0, clip_gradient: float = -1.0, lazy_update: bool = True, **options: Unpack[Options]) -> A:
        """`sgd_update` on `weight32`, a float32 copy that keeps what rounding would lose."""
    def multi_all_finite(self, *data: A | None, init_output: bool = True, num_arrays: int | None = None, **options: Any) -> A:
        """`all_finite` for `num_arrays` arrays at once."""
    def multi_lars(self, lrs: A | None = None, weights_sum_sq: A | None = None, grads_sum_sq: A | None = None, wds: A | None = None, eta: float = ..., eps: float = ..., rescale_grad: float = 1.0, **options: Unpack[Options]) -> A:
        """LARS's rate for each weight: `lr * eta * |weight| / (|grad| + wd * |weight| + eps)`."""
    def multi_mp_sgd_mom_update(self, *data: A | None, lrs: float | Sequence[float] = ..., wds: float | Sequence[float] = ..., momentum: float = 0.0, rescale_grad: float = 1.0, clip_gradient: float = -1.0, num_weights: int = 1, **options: Any) -> Any:
        """`mp_sgd_mom_update` for several weights, given weight, grad, mom, weight32 for each."""
    def multi_mp_sgd_update(self, *data: A | None, lrs: float | Sequence[float] = ..., wds: float | Sequence[float] = ..., rescale_grad: float = 1.0, clip_gradient: float = -1.0, num_weights: int = 1, **options: Any) -> Any:
        """`mp_sgd_update` for several weights, given weight, grad, weight32 for each."""
    def multi_sgd_mom_update(self, *data: A | None, lrs: float | Sequence[float] = ..., wds: float | Sequence[float] = ..., momentum: float = 0.0, rescale_grad: float = 1.0, clip_gradient: float = -1.0, num_weights: int = 1, **options: Any) -> Any:
        """`sgd_mom_update` for several weights, given weight, grad, mom for each."""
    def multi_sgd_update(self, *data: A | None, lrs: float | Sequence[float] = ..., wds: float | Sequence[float] = ..., rescale_grad: float = 1.0, clip_gradient: float = -1.0, num_weights: int = 1, **options: Any) -> Any:
        """`sgd_update` for several weights, given weight, grad for each."""
    def multi_sum_sq(self, *data: A | None, num_arrays: int | None = None, **options: Any) -> A:
        """A float32 vector with the sum of squares of each array."""
    def nag_mom_update(self, weight: A | None = None, grad: A | None = None, mom: A | None = None, lr: float = ..., momentum: float = 0.0, wd: float = 0.0, rescale_grad: float = 1.0, clip_gradient: float = -1.0, **options: Unpack[Options]) -> A:
        """Nesterov's momentum: the step looks one application of `momentum` ahead."""
    def nanprod(self, data: A | None = None, axis: int | Sequence[int] | None = None, keepdims: bool = False, exclude: bool = False, **options: Unpack[Options]) -> A:
        """As `prod`, with NaN counted as 1."""
    def nansum(self, data: A | None = None, axis: int | Sequence[int] | None = None, keepdims: bool = False, exclude: bool = False, **options: Unpack[Options]) -> A:
        """As `sum`, with NaN counted as 0."""
    def negative(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """`-data`."""
    def norm(self, data: A | None = None, ord: Literal[1, 2] = 2, axis: int | Sequence[int] | None = None, out_dtype: Any = None, keepdims: bool = False, **options: Unpack[Options]) -> A:
        """The root of the sum of squares over `axis`; for `ord=1` the sum of absolute values."""
    def one_hot(self, indices: A | None = None, depth: int = ..., on_value: float = 1, off_value: float = 0, dtype: Any = 'float32', **options: Unpack[Options]) -> A:
        """A new last axis of size `depth`, with `on_value` at each index and `off_value` elsewhere.

        An index of -1 gives a row of `off_value`."""
    def ones_like(self, data: A | None = None, dtype: Any = None, **options: Unpack[Options]) -> A:
        """Ones, as `zeros_like` gives zeros."""
    def pick(self, data: A | None = None, index: A | None = None, axis: int = -1, keepdims: bool = False, mode: Literal['clip', 'wrap', 'raise'] | None = None, **options: Unpack[Options]) -> A:
        """From each row of `data` along `axis`, the one item that `index` names.

        A negative index counts from the end, and one outside the axis is an error, unless `mode` says
        to `clip` or `wrap` it. `raise` is for class labels, of which none may be negative."""
    def preloaded_multi_mp_sgd_mom_update(self, *data: A | None, momentum: float = 0.0, rescale_grad: float = 1.0, clip_gradient: float = -1.0, num_weights: int = 1, **options: Any) -> Any:
        """`mp_sgd_mom_update` for several weights, given weight, grad, mom, weight32 for each, then the arrays `lrs` and `wds`."""
    def preloaded_multi_mp_sgd_update(self, *data: A | None, rescale_grad: float = 1.0, clip_gradient: float = -1.0, num_weights: int = 1, **options: Any) -> Any:
        """`mp_sgd_update` for several weights, given weight, grad, weight32 for each, then the arrays `lrs` and `wds`."""
    def preloaded_multi_sgd_mom_update(self, *data: A | None, momentum: float = 0.0, rescale_grad: float = 1.0, clip_gradient: float = -1.0, num_weights: int = 1, **options: Any) -> Any:
        """`sgd_mom_update` for several weights, given weight, grad, mom for each, then the arrays `lrs` and `wds`."""
    def preloaded_multi_sgd_update(self, *data: A | None, rescale_grad: float = 1.0, clip_gradient: float = -1.0, num_weights: int = 1, **options: Any) -> Any:
        """`sgd_update` for several weights, given weight, grad for each, then the arrays `lrs` and `wds`."""
    def prod(self, data: A | None = None, axis: int | Sequence[int] | None = None, keepdims: bool = False, exclude: bool = False, **options: Unpack[Options]) -> A:
        """The product over `axis`, or over the other axes if `exclude`; over everything by default."""
    def radians(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Degrees to radians."""
    def rcbrt(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """`1 / cbrt(data)`."""
    def reciprocal(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """`1 / data`."""
    def relu(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """`max(data, 0)`. Its gradient at 0 is 0."""
    def repeat(self, data: A | None = None, repeats: int = ..., axis: int | None = None, **options: Unpack[Options]) -> A:
        """Each item `repeats` times in a row along `axis`, or in the flattened array without one."""
    def reset_arrays(self, *data: A | None, num_arrays: int = ..., **options: Any) -> Any:
        """Sets every element of each of the arrays to zero, in place."""
    def reshape_like(self, lhs: A | None = None, rhs: A | None = None, lhs_begin: int | None = None, lhs_end: int | None = None, rhs_begin: int | None = None, rhs_end: int | None = None, **options: Unpack[Options]) -> A:
        """`lhs` in the shape of `rhs`, or with one range of its axes replaced by a range of those."""
    def reverse(self, data: A | None = None, axis: int | Sequence[int] = ..., **options: Unpack[Options]) -> A:
        """`data` in the opposite order along each axis in `axis`."""
    def rint(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Round to the nearest integer, halves down."""
    def rms_norm(self, data: A | None = None, gamma: A | None = None, eps: float = 1e-06, **options: Unpack[Options]) -> A:
        """`data / sqrt(mean(data**2) + eps) * gamma`, over the last axis."""
    def rmsprop_update(self, weight: A | None = None, grad: A | None = None, n: A | None = None, lr: float = ..., gamma1: float = 0.95, epsilon: float = 1e-08, wd: float = 0.0, rescale_grad: float = 1.0, clip_gradient: float = -1.0, clip_weights: float = -1.0, **options: Unpack[Options]) -> A:
        """RMSProp: the gradient is divided by the root of `n`, the running mean of its square."""
    def rmspropalex_update(self, weight: A | None = None, grad: A | None = None, n: A | None = None, g: A | None = None, delta: A | None = None, lr: float = ..., gamma1: float = 0.95, gamma2: float = 0.9, epsilon: float = 1e-08, wd: float = 0.0, rescale_grad: float = 1.0, clip_gradient: float = -1.0, clip_weights: float = -1.0, **options: Unpack[Options]) -> A:
        """Centred RMSProp: it divides by the gradient's standard deviation, and has momentum."""
    def rotary_embedding(self, data: A | None = None, start: A | None = None, base: float = 10000.0, frequencies: float | Sequence[float] = (), layout: Literal['BHLD', 'BLHD'] = 'BHLD', use_start: bool = False, **options: Unpack[Options]) -> A:
        """Turns pairs of features by angles that grow with the position (Su et al., 2021).

        `data` is laid out as for `scaled_dot_product_attention`. Feature `i` is paired with feature
        `i + width / 2`, and turned by `position * base ** (-2 * i / width)`. If `frequencies` are given
        they replace those powers, and only twice as many features are turned. With `use_start`, the
        first position is `start`, one int64, rather than 0."""
    def round(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Round to the nearest integer, halves away from zero."""
    def rsqrt(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """`1 / sqrt(data)`."""
    def scaled_dot_product_attention(self, query: A | None = None, key: A | None = None, value: A | None = None, mask: A | None = None, scale: float | None = None, layout: Literal['BHLD', 'BLHD'] = 'BHLD', causal: bool = False, use_mask: bool = False, p: float = 0, **options: Unpack[Options]) -> A:
        """`softmax(query @ key.T * scale + mask) @ value`, for each head of each sample.

        The arrays are `(batch, heads, length, width)`, or under the layout BLHD `(batch, length,
        heads, width)`. `key` and `value` may have fewer heads, each shared by a run of the queries'.
        `scale` is `1 / sqrt(width)` by default. With `use_mask`, `mask` broadcasts to `(batch, heads,
        queries, keys)`: floats are added to the scores, and otherwise 0 hides a key. With `causal`,
        the last query sees all the keys, and each earlier one a key less. A query that sees none gives
        zeros. `p` is the dropout on the weights, in training."""
    def scatter_nd(self, data: A | None = None, indices: A | None = None, shape: int | Sequence[int] = ..., **options: Unpack[Options]) -> A:
        """Zeros of `shape`, with `data` where `gather_nd` would find it. Of repeats, the last wins."""
    def sgd_mom_update(self, weight: A | None = None, grad: A | None = None, mom: A | None = None, lr: float = ..., momentum: float = 0.0, wd: float = 0.0, rescale_grad: float = 1.0, clip_gradient: float = -1.0, lazy_update: bool = True, **options: Unpack[Options]) -> A:
        """Gradient descent with momentum. `mom` is the last step taken, so it includes the rate."""
    def sgd_update(self, weight: A | None = None, grad: A | None = None, lr: float = ..., wd: float = 0.0, rescale_grad: float = 1.0, clip_gradient: float = -1.0, lazy_update: bool = True, **options: Unpack[Options]) -> A:
        """Gradient descent: `weight - lr * (grad + wd * weight)`."""
    def shape_array(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """The shape of `data`, as an int64 vector."""
    def sigmoid(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Logistic function, `1 / (1 + exp(-data))`."""
    def sign(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """-1, 0 or 1."""
    def signsgd_update(self, weight: A | None = None, grad: A | None = None, lr: float = ..., wd: float = 0.0, rescale_grad: float = 1.0, clip_gradient: float = -1.0, **options: Unpack[Options]) -> A:
        """Descent along the sign of the gradient."""
    def signum_update(self, weight: A | None = None, grad: A | None = None, mom: A | None = None, lr: float = ..., momentum: float = 0.0, wd: float = 0.0, rescale_grad: float = 1.0, clip_gradient: float = -1.0, wd_lh: float = 0.0, **options: Unpack[Options]) -> A:
        """Descent along the sign of the momentum. `wd_lh` is decay that bypasses the momentum."""
    def silu(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """`data * sigmoid(data)`."""
    def sin(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Sine of an angle in radians."""
    def sinh(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Hyperbolic sine."""
    def size_array(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """The number of elements in `data`, as an int64 vector of one."""
    def slice(self, data: A | None = None, begin: int | Sequence[int | None] = ..., end: int | Sequence[int | None] = ..., step: int | Sequence[int | None] = (), **options: Unpack[Options]) -> A:
        """`data[begin[0]:end[0]:step[0], ...]`, as in Python. Any entry may be None."""
    def slice_axis(self, data: A | None = None, axis: int = ..., begin: int = ..., end: int | None = None, **options: Unpack[Options]) -> A:
        """From `begin` up to `end` along `axis`. Negative bounds count from the end, as does None."""
    def slice_like(self, data: A | None = None, shape_like: A | None = None, axes: int | Sequence[int] = (), **options: Unpack[Options]) -> A:
        """The start of `data`, as long as `shape_like` on each of `axes` (all of them by default)."""
    def smooth_l1(self, data: A | None = None, scalar: float = 1, **options: Unpack[Options]) -> A:
        """`(scalar * data)**2 / 2` within `1 / scalar**2` of 0, going on with slope 1 beyond."""
    def softmax(self, data: A | None = None, length: A | None = None, axis: int = -1, temperature: float | None = None, dtype: Any = None, use_length: bool = False, **options: Unpack[Options]) -> A:
        """`exp(data / temperature)`, divided by its sum along `axis`.

        With `use_length`, only the first `length` items of each row take part, and the rest give 0."""
    def softmax_cross_entropy(self, data: A | None = None, label: A | None = None, **options: Unpack[Options]) -> A:
        """The sum over rows of `-log(softmax(data)[label])`."""
    def softmin(self, data: A | None = None, axis: int = -1, temperature: float | None = None, dtype: Any = None, use_length: bool = False, **options: Unpack[Options]) -> A:
        """`softmax(-data)`."""
    def softsign(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """`data / (1 + abs(data))`."""
    def sort(self, data: A | None = None, axis: int | None = -1, is_ascend: bool = True, **options: Unpack[Options]) -> A:
        """The values in order along `axis`, or those of the flattened array if it is None."""
    def space_to_depth(self, data: A | None = None, block_size: int = ..., **options: Unpack[Options]) -> A:
        """Gathers blocks of pixels into channels: `(n, c, h*b, w*b)` gives `(n, b*b*c, h, w)`."""
    def sqrt(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Square root."""
    def square(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """`data ** 2`."""
    def squeeze(self, data: A | None = None, axis: int | Sequence[int] | None = None, **options: Unpack[Options]) -> A:
        """`data` without the axes of size 1, or without those in `axis`. At least one axis stays."""
    def stack(self, *data: A | None, axis: int = 0, **options: Any) -> A:
        """Arrays of one shape, side by side along a new axis at position `axis`."""
    def sum(self, data: A | None = None, axis: int | Sequence[int] | None = None, keepdims: bool = False, exclude: bool = False, **options: Unpack[Options]) -> A:
        """The sum over `axis`, or over the other axes if `exclude`; over everything by default.

        That of integers is int64."""
    def take(self, a: A | None = None, indices: A | None = None, axis: int = 0, mode: Literal['clip', 'wrap', 'raise'] | None = None, **options: Unpack[Options]) -> A:
        """The slices of `a` along `axis` at `indices`, whose shape replaces that axis.

        A negative index counts from the end, and one outside the axis is an error, unless `mode` says
        to `clip` or `wrap` it. Under `raise`, a negative index is an error too."""
    def tan(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Tangent of an angle in radians."""
    def tanh(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Hyperbolic tangent."""
    def tile(self, data: A | None = None, reps: int | Sequence[int] = ..., **options: Unpack[Options]) -> A:
        """Whole copies of `data`, `reps[i]` of them along axis i. The two line up from the right."""
    def topk(self, data: A | None = None, axis: int | None = -1, k: int = 1, ret_typ: Literal['indices', 'value', 'both', 'mask'] = 'indices', is_ascend: bool = False, dtype: Any = None, **options: Unpack[Options]) -> Any:
        """The `k` largest items along `axis`, largest first; the smallest if `is_ascend`.

        `ret_typ` chooses their indices (typed as by `argsort`), their values, both (values first), or a
        mask in the input's shape. With `k` below 1 it takes all, and with `axis` None it flattens."""
    def transpose(self, data: A | None = None, axes: int | Sequence[int] = (), **options: Unpack[Options]) -> A:
        """`data` with its axes in the order `axes`, or reversed."""
    def trunc(self, data: A | None = None, **options: Unpack[Options]) -> A:
        """Round towards zero."""
    def where(self, condition: A | None = None, x: A | None = None, y: A | None = None, **options: Unpack[Options]) -> A:
        """`x` where `condition` is not zero, and `y` elsewhere. A 1-d condition chooses whole rows."""
    def zeros_like(self, data: A | None = None, dtype: Any = None, **options: Unpack[Options]) -> A:
        """Zeros of the shape of `data`, and of its type unless `dtype` is given.

        `nd` makes them on `ctx`, if that is given. A graph has one context, that of its executor."""
class Methods:
    def abs(self, **options: Unpack[Options]) -> Self:
        """Absolute value. Its gradient at 0 is 0."""
    def arccos(self, **options: Unpack[Options]) -> Self:
        """Inverse cosine, in radians."""
    def arccosh(self, **options: Unpack[Options]) -> Self:
        """Inverse hyperbolic cosine."""
    def arcsin(self, **options: Unpack[Options]) -> Self:
        """Inverse sine, in radians."""
    def arcsinh(self, **options: Unpack[Options]) -> Self:
        """Inverse hyperbolic sine."""
    def arctan(self, **options: Unpack[Options]) -> Self:
        """Inverse tangent, in radians."""
    def arctanh(self, **options: Unpack[Options]) -> Self:
        """Inverse hyperbolic tangent."""
    def argmax(self, axis: int | None = None, keepdims: bool = False, **options: Unpack[Options]) -> Self:
        """The index of the first largest value along `axis`, or in the flattened array without one."""
    def argmax_channel(self, **options: Unpack[Options]) -> Self:
        """`argmax` along axis 1."""
    def argmin(self, axis: int | None = None, keepdims: bool = False, **options: Unpack[Options]) -> Self:
        """The index of the first smallest value along `axis`, or in the flattened array without one."""
    def argsort(self, axis: int | None = -1, is_ascend: bool = True, dtype: Any = None, **options: Unpack[Options]) -> Self:
        """The indices that put `data` in order along `axis`, or the flattened array if it is None."""
    def broadcast_axes(self, axis: int | Sequence[int] = (), size: int | Sequence[int] = (), **options: Unpack[Options]) -> Self:
        """`data` with each axis in `axis` stretched from 1 to its entry in `size`."""
    def cbrt(self, **options: Unpack[Options]) -> Self:
        """Cube root."""
    def ceil(self, **options: Unpack[Options]) -> Self:
        """Round up."""
    def clip(self, a_min: float = ..., a_max: float = ..., **options: Unpack[Options]) -> Self:
        """`data` held between `a_min` and `a_max`. The gradient passes at the bounds themselves."""
    def cos(self, **options: Unpack[Options]) -> Self:
        """Cosine of an angle in radians."""
    def cosh(self, **options: Unpack[Options]) -> Self:
        """Hyperbolic cosine."""
    def degrees(self, **options: Unpack[Options]) -> Self:
        """Radians to degrees."""
    def depth_to_space(self, block_size: int = ..., **options: Unpack[Options]) -> Self:
        """Spreads channels over blocks of pixels: `(n, b*b*c, h, w)` gives `(n, c, h*b, w*b)`."""
    def diag(self, k: int = 0, axis1: int = 0, axis2: int = 1, **options: Unpack[Options]) -> Self:
        """Diagonal `k` of the planes spanned by `axis1` and `axis2`, as the last axis."""
    def exp(self, **options: Unpack[Options]) -> Self:
        """`e ** data`."""
    def expm1(self, **options: Unpack[Options]) -> Self:
        """`exp(data) - 1`, accurate near 0."""
    def fix(self, **options: Unpack[Options]) -> Self:
        """Round towards zero."""
    def flip(self, axis: int | Sequence[int] = ..., **options: Unpack[Options]) -> Self:
        """`data` in the opposite order along each axis in `axis`."""
    def floor(self, **options: Unpack[Options]) -> Self:
        """Round down."""
    def log(self, **options: Unpack[Options]) -> Self:
        """Natural logarithm."""
    def log10(self, **options: Unpack[Options]) -> Self:
        """Logarithm to base 10."""
    def log1p(self, **options: Unpack[Options]) -> Self:
        """`log(1 + data)`, accurate near 0."""
    def log2(self, **options: Unpack[Options]) -> Self:
        """Logarithm to base 2."""
    def log_softmax(self, axis: int = -1, temperature: float | None = None, dtype: Any = None, use_length: bool = False, **options: Unpack[Options]) -> Self:
        """The logarithm of `softmax`, without its underflow."""
    def max(self, axis: int | Sequence[int] | None = None, keepdims: bool = False, exclude: bool = False, **options: Unpack[Options]) -> Self:
        """The largest value over `axis`. Elements that tie for it share the gradient."""
    def mean(self, axis: int | Sequence[int] | None = None, keepdims: bool = False, exclude: bool = False, **options: Unpack[Options]) -> Self:
        """The mean over `axis`, or over the other axes if `exclude`; over everything by default."""
    def min(self, axis: int | Sequence[int] | None = None, keepdims: bool = False, exclude: bool = False, **options: Unpack[Options]) -> Self:
        """The smallest value over `axis`. Elements that tie for it share the gradient."""
    def nanprod(self, axis: int | Sequence[int] | None = None, keepdims: bool = False, exclude: bool = False, **options: Unpack[Options]) -> Self:
        """As `prod`, with NaN counted as 1."""
    def nansum(self, axis: int | Sequence[int] | None = None, keepdims: bool = False, exclude: bool = False, **options: Unpack[Options]) -> Self:
        """As `sum`, with NaN counted as 0."""
    def norm(self, ord: Literal[1, 2] = 2, axis: int | Sequence[int] | None = None, out_dtype: Any = None, keepdims: bool = False, **options: Unpack[Options]) -> Self:
        """The root of the sum of squares over `axis`; for `ord=1` the sum of absolute values."""
    def one_hot(self, depth: int = ..., on_value: float = 1, off_value: float = 0, dtype: Any = 'float32', **options: Unpack[Options]) -> Self:
        """A new last axis of size `depth`, with `on_value` at each index and `off_value` elsewhere."""
    def ones_like(self, dtype: Any = None, **options: Unpack[Options]) -> Self:
        """Ones, as `zeros_like` gives zeros."""
    def pad(self, mode: Literal['constant', 'edge', 'reflect'] = ..., pad_width: int | Sequence[int] = ..., constant_value: float = 0, **options: Unpack[Options]) -> Self:
        """`data` with a border. `pad_width` has a width before and one after, for each axis in turn."""
    def pick(self, index: Self | None = None, axis: int = -1, keepdims: bool = False, mode: Literal['clip', 'wrap', 'raise'] | None = None, **options: Unpack[Options]) -> Self:
        """From each row of `data` along `axis`, the one item that `index` names."""
    def prod(self, axis: int | Sequence[int] | None = None, keepdims: bool = False, exclude: bool = False, **options: Unpack[Options]) -> Self:
        """The product over `axis`, or over the other axes if `exclude`; over everything by default."""
    def radians(self, **options: Unpack[Options]) -> Self:
        """Degrees to radians."""
    def rcbrt(self, **options: Unpack[Options]) -> Self:
        """`1 / cbrt(data)`."""
    def reciprocal(self, **options: Unpack[Options]) -> Self:
        """`1 / data`."""
    def relu(self, **options: Unpack[Options]) -> Self:
        """`max(data, 0)`. Its gradient at 0 is 0."""
    def repeat(self, repeats: int = ..., axis: int | None = None, **options: Unpack[Options]) -> Self:
        """Each item `repeats` times in a row along `axis`, or in the flattened array without one."""
    def reshape_like(self, rhs: Self | None = None, lhs_begin: int | None = None, lhs_end: int | None = None, rhs_begin: int | None = None, rhs_end: int | None = None, **options: Unpack[Options]) -> Self:
        """`lhs` in the shape of `rhs`, or with one range of its axes replaced by a range of those."""
    def rint(self, **options: Unpack[Options]) -> Self:
        """Round to the nearest integer, halves down."""
    def round(self, **options: Unpack[Options]) -> Self:
        """Round to the nearest integer, halves away from zero."""
    def rsqrt(self, **options: Unpack[Options]) -> Self:
        """`1 / sqrt(data)`."""
    def shape_array(self, **options: Unpack[Options]) -> Self:
        """The shape of `data`, as an int64 vector."""
    def sigmoid(self, **options: Unpack[Options]) -> Self:
        """Logistic function, `1 / (1 + exp(-data))`."""
    def sign(self, **options: Unpack[Options]) -> Self:
        """-1, 0 or 1."""
    def sin(self, **options: Unpack[Options]) -> Self:
        """Sine of an angle in radians."""
    def sinh(self, **options: Unpack[Options]) -> Self:
        """Hyperbolic sine."""
    def size_array(self, **options: Unpack[Options]) -> Self:
        """The number of elements in `data`, as an int64 vector of one."""
    def slice(self, begin: int | Sequence[int | None] = ..., end: int | Sequence[int | None] = ..., step: int | Sequence[int | None] = (), **options: Unpack[Options]) -> Self:
        """`data[begin[0]:end[0]:step[0], ...]`, as in Python. Any entry may be None."""
    def slice_axis(self, axis: int = ..., begin: int = ..., end: int | None = None, **options: Unpack[Options]) -> Self:
        """From `begin` up to `end` along `axis`. Negative bounds count from the end, as does None."""
    def slice_like(self, shape_like: Self | None = None, axes: int | Sequence[int] = (), **options: Unpack[Options]) -> Self:
        """The start of `data`, as long as `shape_like` on each of `axes` (all of them by default)."""
    def softmax(self, length: Self | None = None, axis: int = -1, temperature: float | None = None, dtype: Any = None, use_length: bool = False, **options: Unpack[Options]) -> Self:
        """`exp(data / temperature)`, divided by its sum along `axis`."""
    def softmin(self, axis: int = -1, temperature: float | None = None, dtype: Any = None, use_length: bool = False, **options: Unpack[Options]) -> Self:
        """`softmax(-data)`."""
    def sort(self, axis: int | None = -1, is_ascend: bool = True, **options: Unpack[Options]) -> Self:
        """The values in order along `axis`, or those of the flattened array if it is None."""
    def space_to_depth(self, block_size: int = ..., **options: Unpack[Options]) -> Self:
        """Gathers blocks of pixels into channels: `(n, c, h*b, w*b)` gives `(n, b*b*c, h, w)`."""
    def split(self, num_outputs: int = ..., axis: int = 1, squeeze_axis: bool = False, **options: Unpack[Options]) -> Any:
        """`num_outputs` equal parts along `axis`, which is 1 unless given."""
    def sqrt(self, **options: Unpack[Options]) -> Self:
        """Square root."""
    def square(self, **options: Unpack[Options]) -> Self:
        """`data ** 2`."""
    def sum(self, axis: int | Sequence[int] | None = None, keepdims: bool = False, exclude: bool = False, **options: Unpack[Options]) -> Self:
        """The sum over `axis`, or over the other axes if `exclude`; over everything by default."""
    def swapaxes(self, dim1: int = 0, dim2: int = 0, **options: Unpack[Options]) -> Self:
        """`data` with two axes exchanged."""
    def take(self, indices: Self | None = None, axis: int = 0, mode: Literal['clip', 'wrap', 'raise'] | None = None, **options: Unpack[Options]) -> Self:
        """The slices of `a` along `axis` at `indices`, whose shape replaces that axis."""
    def tan(self, **options: Unpack[Options]) -> Self:
        """Tangent of an angle in radians."""
    def tanh(self, **options: Unpack[Options]) -> Self:
        """Hyperbolic tangent."""
    def tile(self, reps: int | Sequence[int] = ..., **options: Unpack[Options]) -> Self:
        """Whole copies of `data`, `reps[i]` of them along axis i. The two line up from the right."""
    def topk(self, axis: int | None = -1, k: int = 1, ret_typ: Literal['indices', 'value', 'both', 'mask'] = 'indices', is_ascend: bool = False, dtype: Any = None, **options: Unpack[Options]) -> Any:
        """The `k` largest items along `axis`, largest first; the smallest if `is_ascend`."""
    def transpose(self, axes: int | Sequence[int] = (), **options: Unpack[Options]) -> Self:
        """`data` with its axes in the order `axes`, or reversed."""
    def trunc(self, **options: Unpack[Options]) -> Self:
        """Round towards zero."""
    def zeros_like(self, dtype: Any = None, **options: Unpack[Options]) -> Self:
        """Zeros of the shape of `data`, and of its type unless `dtype` is given."""
    def split_v2(self, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False) -> Any: ...
class NDArrayMethods(Methods, Handle):
    ...
class SymbolMethods(Methods):
    def broadcast_like(self, rhs: Self | None = None, lhs_axes: int | Sequence[int] | None = None, rhs_axes: int | Sequence[int] | None = None, **options: Unpack[Options]) -> Self:
        """`lhs` stretched to the shape of `rhs`, or its `lhs_axes` to the sizes of `rhs_axes`."""
    def broadcast_to(self, shape: int | Sequence[int] = ..., **options: Unpack[Options]) -> Self:
        """`data` with axes of size 1 stretched to `shape`, in which 0 keeps a size."""
    def expand_dims(self, axis: int = ..., **options: Unpack[Options]) -> Self:
        """`data` with a new axis of size 1 at position `axis`."""
    def flatten(self, **options: Unpack[Options]) -> Self:
        """One row for each index of the first axis: `(2, 3, 4)` gives `(2, 12)`."""
    def squeeze(self, axis: int | Sequence[int] | None = None, **options: Unpack[Options]) -> Self:
        """`data` without the axes of size 1, or without those in `axis`. At least one axis stays."""
