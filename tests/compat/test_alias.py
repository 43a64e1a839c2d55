"""The alias changes the whole interpreter, so each case runs in one of its own."""

import subprocess
import sys
import textwrap

import pytest

import nbnet as mx

NBNET = ["-c", "import sys, nbnet._cli; sys.exit(nbnet._cli.main())"]


def python(folder, source, *, before=(), after=()):
    script = folder / "script.py"
    script.write_text(textwrap.dedent(source))
    command = [sys.executable, *before, script, *after]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def test_mxnet_is_nbnet_only_once_installed(tmp_path):
    source = """
        import sys, types, warnings
        import nbnet, numpy
        assert "mxnet" not in sys.modules
        early = nbnet.gpu(1)

        sys.modules["mxnet"] = types.ModuleType("mxnet")
        try:
            nbnet.compat.install()
        except nbnet.MXNetError as error:
            print(error)
        del sys.modules["mxnet"]

        nbnet.compat.install()
        import mxnet.gluon.model_zoo.vision.resnet, mxnet.module.executor_group
        import mxnet.contrib.ndarray, mxnet.contrib.amp, mxnet.gluon.block
        from mxnet.ndarray.ndarray import NDArray, py_slice
        from mxnet.gluon.nn import Dense
        assert mxnet is nbnet and mxnet.__version__ == "1.9.1" and not hasattr(numpy, "float")
        assert Dense is nbnet.gluon.nn.Dense and NDArray is nbnet.nd.NDArray
        for name, module in list(sys.modules.items()):
            if name.startswith("mxnet."):
                assert module is sys.modules[module.__spec__.name], name
                assert module.__name__.startswith("nbnet."), name
        try:
            import mxnet.gluon.nothing
        except ModuleNotFoundError as error:
            print(error)

        with warnings.catch_warnings(record=True, action="always") as said:
            nbnet.compat.install(gpu_as_cpu=True)
            nbnet.compat.install(gpu_as_cpu=True)
        assert len(said) == 1 and "gpu(i) means cpu(i)" in str(said[0].message)
        net = Dense(2)
        net.initialize(ctx=early)
        assert net(mxnet.nd.ones((1, 3), mxnet.gpu(1))).context == early == mxnet.cpu(1)
    """
    result = python(tmp_path, source)
    assert result.returncode == 0, result.stderr
    assert "imported already" in result.stdout and "'mxnet.gluon.nothing'" in result.stdout


def test_run_gives_a_script_and_its_spawned_workers_the_alias(tmp_path):
    (tmp_path / "beside.py").write_text("from mxnet import nd")
    source = """
        import multiprocessing, sys
        import mxnet as mx, numpy as np
        from beside import nd

        def work(n):
            return mx.__version__, nd.ones(np.int(n), mx.gpu()).sum().asscalar().item()

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(sys.argv[1:], pool.apply_async(work, [3]).get(100))
            nd.ones(2) + nd.ones(3)
    """
    result = python(tmp_path, source, before=[*NBNET, "run", "--gpu-as-cpu"], after=["--help", "x"])
    assert result.stdout == "['--help', 'x'] ('1.9.1', 3.0)\n"
    assert result.returncode == 1 and result.stderr.count("means cpu(i)") == 1
    assert "nd.ones(2) + nd.ones(3)" in result.stderr and "runpy" not in result.stderr


def test_a_missing_script_is_reported(tmp_path, capsys):
    from nbnet._cli import main

    assert main(["run", str(tmp_path / "none.py")]) == 1
    assert "none.py" in capsys.readouterr().err and mx.__version__ != "1.9.1"


def test_without_a_gpu_the_error_names_the_switch():
    with pytest.raises(mx.MXNetError, match=r"compat\.install\(gpu_as_cpu=True\)"):
        mx.nd.ones(1, mx.gpu())


def test_mixed_precision_refuses_what_it_would_ignore():
    with pytest.raises(mx.MXNetError, match="conditional_fp32_ops"):
        mx.contrib.amp.init(conditional_fp32_ops=[("Activation", "act_type", ["softrelu"])])


PRIVATE = """
    gluon.utils._get_repo_file_url gluon.utils._get_repo_url gluon.model_zoo.model_store._model_sha1
    gluon.loss._apply_weighting gluon.loss._reshape_like gluon.block._flatten
    gluon.data.dataloader._as_in_context image.image._get_interp_method nd._internal._plus_scalar
    sym._internal._plus_scalar base._as_list base.py_str base.integer_types
    base.NotImplementedForSymbol ndarray.ndarray.py_slice ndarray.ndarray._STORAGE_TYPE_STR_TO_ID
    gluon.Block._collect_params_with_prefix gluon.Parameter._load_init optimizer.Optimizer._get_lr
    optimizer.Optimizer._get_wd optimizer.Optimizer._update_count nd.NDArray._fresh_grad
    test_utils.mx test_utils.np test_utils.npt test_utils.sys test_utils.logging test_utils.array
    autograd.NDArray operator.NDArray
"""


def test_private_names_that_libraries_use_are_there():
    from operator import attrgetter

    assert all(each is not None for each in attrgetter(*PRIVATE.split())(mx))
    net = mx.gluon.nn.Conv2D(2, 2)
    trainer = mx.gluon.Trainer(net.collect_params(), "sgd")
    assert net._kwargs["num_filter"] == 2 and set(net._reg_params) == {"weight", "bias"}
    assert not net._children and trainer._optimizer._index_update_count == {}
    assert hasattr(trainer, "_updaters") and hasattr(trainer, "_kvstore")
