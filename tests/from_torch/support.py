"""Holding a converted module against the module itself."""

import numpy as np
import torch
from torch.utils import _pytree as pytree

import nbnet as mx


def ours(nested):
    def convert(x):
        return mx.np.array(x.detach().numpy(), dtype=x.detach().numpy().dtype)

    return pytree.tree_map_only(torch.Tensor, convert, nested)


def leaves(nested):
    if isinstance(nested, dict | list | tuple):
        items = nested.values() if isinstance(nested, dict) else nested
        return [leaf for item in items for leaf in leaves(item)]
    return [nested] if hasattr(nested, "shape") else []


def error_of(got, right, scale=None):
    """The largest difference, as a share of the largest value."""
    got, right = got.asnumpy(), right.detach().numpy()
    assert (got.shape, got.dtype) == (right.shape, right.dtype)
    is_finite = np.isfinite(right)
    np.testing.assert_array_equal(got[~is_finite], right[~is_finite])
    got, right = got[is_finite].astype(float), right[is_finite].astype(float)
    return np.abs(got - right).max(initial=0) / (scale or np.abs(right).max(initial=0) or 1)


def compare(net, module, *args, training=False, **keywords):
    """The errors of the outputs and of the gradients, of parameters and of inputs that ask."""
    module.train(training).zero_grad()
    given = ours((args, keywords))
    pairs = zip(leaves(given), leaves((args, keywords)), strict=True)
    pairs = [(array, tensor) for array, tensor in pairs if tensor.requires_grad]
    for array, tensor in pairs:
        array.attach_grad()
        tensor.grad = None
    with mx.autograd.record(train_mode=training):
        got = leaves(net(*given[0], **given[1]))
    right = leaves(module(*args, **keywords))
    outputs = list(zip(got, right, strict=True))
    errors = [error_of(*pair) for pair in outputs]
    assert (worst_output := max(errors)) < 2e-4, f"output {errors.index(worst_output)} differs"
    if not (outputs := [pair for pair in outputs if pair[1].requires_grad]):
        return worst_output, 0
    got, right = zip(*outputs, strict=True)
    heads = [torch.randn_like(each) for each in right]
    torch.autograd.backward(right, heads)
    mx.autograd.backward(list(got), ours(heads), train_mode=training)
    parameters = net.collect_params()
    pairs += [(parameters[name].data(), p) for name, p in module.named_parameters()]
    gradients = [(array.grad, tensor.grad) for array, tensor in pairs if tensor.grad is not None]
    scale = max(right.abs().max().item() for _, right in gradients)
    return worst_output, max(error_of(*pair, scale) for pair in gradients)


def check(net, module, *args, **keywords):
    errors = compare(net, module, *args, **keywords)
    assert all(error < 2e-4 for error in errors), errors
    return errors
