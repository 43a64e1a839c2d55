"""Edge cases give what MXNet 1.9.1 gave. `tools/record_edges.py` records the cases that are new."""

import json
import lzma
import re

import pytest

import nbnet as mx
from tests.edges.cases import RESULTS, lines
from tests.edges.tools import Tools, difference

RECORDED = json.loads(lzma.decompress(RESULTS.read_bytes()))

# Cases that are meant to differ, by what they contain. docs/compatibility.md tells users.
DIFFERENT = {
    "MXNet's gradient disagrees with finite differences of its own result": [
        r'grad\("Pooling".*count_include_pad=True, pooling_convention="full"',
        r'grad\("LeakyReLU".*"selu"',
        r'grad2\("arcsinh"',
        r'grad\("SoftmaxActivation", R\(2, 3, 2\), mode="instance"',
        r'grad\("(nan)?prod", A\(',
        r'grad\("contrib.box_nms".*(in|out)_format="center"',
        r'grad\("gather_nd".*-1\]',
        r"bound\(sym.Group\(.* \* 2\)",  # an output that is there twice
    ],
    "MXNet gives a wrong or arbitrary value": [
        r'nd\.norm\(R\(2, 3, dtype="u?int',
        r"MultiBoxDetection.*nms_topk",
        r"bipartite_matching.*topk",
        r"MultiBoxTarget.*minimum_negative_samples",
        r'grad\("Dropout", R\(2, 3\), p=1',
        r'grad\("(abs|sign|gamma|gammaln)", A\(.*nan',
        r"unravel_index\(A\(\[\[",
        r"x\[1, \[1, 0\], None\]",
        r"contrib\.allclose",
        r'arange\(0, 1, dtype="float16"',
    ],
    "MXNet does not follow an option as it documents it": [
        r'grad\("SoftmaxOutput".*out_grad=True',
    ],
    "MXNet takes an index that is out of range, or has a fraction": [
        r"R\(2, 3\)\.one_hot|one_hot\(A\(\[1\]\), 0|one_hot.*\[-1, 3\]",
        r"Embedding\(A\(\[\[0, 2\.9|batch_take.*\[0, 3, (7|-1)\]",
    ],
    "MXNet drops a fraction or high bits of an integer": [
        r'nd\.(sqrt|cbrt|exp|log|sin|tanh|reciprocal|sigmoid|degrees|erf)\(R\(4, dtype="u?int',
        r'nd\.(broadcast_(div|hypot)|_internal\._r?div_scalar|mean)\(R\(.*dtype="u?int',
        r'nd\.(sum|prod|cumsum)\(R\(2, 3, dtype="u?int(8|32)|"bool"\)\.sum',
        r'_(r?minus|mod|r?power|maximum)_scalar\(R\(4, dtype="u?int\d+"\), scalar=2\.5',
        r'(negative|broadcast_sub|_rminus_scalar)\(.*"uint8"|broadcast_power\(.*"u?int8"',
        r'abs\(A\(\[-128|"uint8"\) (- 2|\* 300)|copyto\(R\(2, 3, dtype="int32"',
        r'nd\.(arange\(.*\.[35]|full\(.*2\.7), dtype="int32"',
    ],
    "MXNet's gradient is wrong at a tie, at 0, or through rounding": [
        r'grad\("_(mod|power|maximum|minimum|hypot)", A\(',
        r'grad\("_(mod|r?power|hypot)_scalar".*scalar=0|grad\("_rmod_scalar"',
        r'grad\("_m(ax|in)imum_scalar".*scalar=[02]\)|grad\("m(ax|in)", A\(\[\[1, nan',
        r'grad\(lambda x: x\.astype\("int32"\)',
    ],
    "MXNet accepts shapes that do not fit": [
        r'graph\("(InstanceNorm", R\(3, .\)|S\w+Output", R\(3\)|Identity\w+", R\(3, 2, 2)',
        r'graph\("(reshape.*\((5, -1\)|-2, 1\), reverse=True)|transpose.*0, 0, 1|split_v2.*=3)',
        r'graph\("FullyConnected".*R\(4, 1\)',
        r'"diag", R\(2, 3, 3\), k=-2',
        r"keep_highest=True",
    ],
    "more is inferred here": [
        r"\(sym\.(flatten|stack|tile|argmax|one_hot|where|broadcast_add)\(.*partial\(a=",
        r"\(sym\.(FullyConnected|Embedding|shape_array)\([^+]*partial\(\)",
        r"\(sym\.(stack|split|softmax|Dropout|LeakyReLU|BatchNorm|swapaxes|where)\(.* \+ V",
        r"lambda: sym\.(Embedding|where)\(.*infer_shape_partial",
        r"sym\.Deconvolution.*infer_shape_partial|stride=\(1, 2\).*infer_shape_partial",
        r"sym\.Pooling.*partial\(a=\(\)\)",
    ],
    "the values agree, and are stored another way": [
        r'nd\.broadcast_\w+\(S\("(?P<stype>\w+)", 3, 2\), (S\("(?P=stype)"|P)',
        r"sym\.(cast_storage|elemwise_mul).*grad_dict",
    ],
    "the form differs": [
        r'graph\("Convolution_v1"',
        r"FullyConnected.*attr_dict",
        r'dtype="bool"\) \+ 1',
        r"None\)\.grad_arrays",
    ],
}
_DIFFERENT = re.compile("|".join(f"(?:{each})" for group in DIFFERENT.values() for each in group))


def problem(case):
    """How `case` differs from what MXNet gave. Where MXNet failed, nbnet may work."""
    wanted = RECORDED[case]
    try:
        found = Tools(mx)._run(case)
    except (mx.MXNetError, TypeError, ValueError, AttributeError, IndexError) as error:
        return repr(error) if isinstance(wanted, dict) else None
    finally:
        mx.autograd.set_recording(False)
    return difference(found, wanted["value"]) if isinstance(wanted, dict) else None


@pytest.mark.parametrize("cases", [pytest.param(cases, id=place) for place, cases in lines()])
def test_cases_agree_with_mxnet(cases):
    problems = {case: problem(case) for case in cases if not _DIFFERENT.search(case)}
    assert {case: text for case, text in problems.items() if text} == {}
