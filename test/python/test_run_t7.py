"""The example that runs a saved nn model, against NumPy."""

import itertools
import os
import subprocess
import tempfile
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import reference
from reference import Array

PROGRAM = Path(os.environ.get("BUILD", "build"), "bin/run_t7")
random = np.random.default_rng(0)


class Module(NamedTuple):
    name: str
    fields: dict[str, Any]


def nn(name: str, *children: Module, **fields: Any) -> Module:
    return Module(name if "." in name else "nn." + name, {"modules": list(children), **fields})


def t7_lines(value: Any, numbers: Iterator[int]) -> Iterator[Any]:
    """A value in the text encoding. A tuple is a LongStorage."""

    def instance(name: str) -> list[Any]:
        return [4, next(numbers), 3, "V 1", len(name), name]

    if isinstance(value, Module):
        yield from instance(value.name)
        yield from t7_lines(value.fields, numbers)
    elif isinstance(value, np.ndarray):
        strides = [int(np.prod(value.shape[d + 1 :])) for d in range(value.ndim)]
        yield from [*instance("torch.DoubleTensor"), value.ndim, *value.shape, *strides, 1]
        yield from [*instance("torch.DoubleStorage"), value.size, *value.ravel().tolist()]
    elif isinstance(value, tuple):
        yield from [*instance("torch.LongStorage"), len(value), *value]
    elif isinstance(value, (dict, list)):
        yield from [3, next(numbers), len(value)]
        for item in itertools.chain(*(value.items() if isinstance(value, dict) else enumerate(value, 1))):
            yield from t7_lines(item, numbers)
    elif isinstance(value, str):
        yield from [2, len(value), value]
    else:
        yield from [5, int(value)] if isinstance(value, bool) else [1, value]


def normal(*sizes: int) -> Array:
    return random.normal(size=sizes)


def window(size: int, stride: int, padding: int) -> dict[str, Any]:
    return {"kH": size, "kW": size, "dH": stride, "dW": stride, "padH": padding, "padW": padding}


class RunT7(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_model(self, model: Any, x: Any, *options: str) -> subprocess.CompletedProcess[str]:
        for name, value in (("model.t7", model), ("input.t7", x)):
            (self.folder / name).write_text("".join(f"{line}\n" for line in t7_lines(value, itertools.count(1))))
        command = [str(PROGRAM.resolve()), *options, "--save", "output.t7", "model.t7", "input.t7"]
        environment = {**os.environ, "TH_DETERMINISTIC": "1"}
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, check=False)

    def assert_gives(self, model: Module, x: Any, want: Array, *options: str) -> None:
        result = self.run_model(model, x, *options)
        self.assertEqual(result.returncode, 0, result.stderr)
        saved = (self.folder / "output.t7").read_bytes()
        self.run_model(model, x, *options)
        self.assertEqual((self.folder / "output.t7").read_bytes(), saved, "a second run gave other bits")
        layout = saved.partition(b"torch.DoubleTensor")[2]
        self.assertEqual(tuple(np.frombuffer(layout, np.int64, layout[0], offset=4)), want.shape)
        np.testing.assert_allclose(np.frombuffer(saved[-8 * want.size :]), want.ravel(), rtol=1e-4, atol=1e-5)

    def test_a_convolutional_network(self) -> None:
        x, kernel, bias, slopes, matrix = (
            normal(2, 3, 8, 8),
            normal(4, 3, 3, 3) / 5,
            normal(4),
            normal(4),
            normal(5, 128),
        )
        norm = dict(zip(reference.NORM_PARTS, random.uniform(0.5, 2, (4, 4)), strict=True))
        model = nn(
            "Sequential",
            nn("SpatialConvolutionMM", weight=kernel.reshape(4, 27), bias=bias, nOutputPlane=4, **window(3, 1, 1)),
            nn("cudnn.SpatialBatchNormalization", eps=1e-5, **norm),
            nn("PReLU", weight=slopes),
            nn(
                "Concat",
                nn("cudnn.SpatialMaxPooling", **window(2, 2, 0)),
                nn("SpatialAveragePooling", **window(3, 2, 1)),
                dimension=2,
            ),
            nn("View", size=(-1,), numElements=1, numInputDims=3),
            nn("Dropout", p=0.75, v2=False),
            nn("Linear", weight=matrix),
            nn("LogSoftMax"),
        )
        y = reference.batch_norm(reference.conv(x, kernel, 1, 1) + bias[:, None, None], *norm.values())
        y = np.where(y > 0, y, y * slopes[:, None, None])
        y = np.hstack([reference.windows(y, 2, 2, 0).max(axis=(4, 5)), reference.windows(y, 3, 2, 1).mean(axis=(4, 5))])
        want = np.log(reference.softmax(y.reshape(2, -1) / 4 @ matrix.T))
        self.assert_gives(model, x, want, "--double")
        if os.environ.get("HAS_THC") == "1":
            self.assert_gives(model, x, want, "--gpu")

    def test_activations(self) -> None:
        x = 4 * normal(3, 4)
        cases = [
            (nn("cudnn.ReLU"), x.clip(0)),
            (nn("ReLU6"), x.clip(0, 6)),
            (nn("HardTanh", min_val=-2, max_val=3), x.clip(-2, 3)),
            (nn("LeakyReLU", negval=0.2), np.maximum(x, 0.2 * x)),
            (nn("ELU", alpha=2), np.where(x > 0, x, 2 * np.expm1(x))),
            (nn("Threshold", threshold=1, val=7), np.where(x > 1, x, 7)),
            (nn("Tanh"), np.tanh(x)),
            (nn("Sigmoid"), 1 / (1 + np.exp(-x))),
            (nn("SoftMax"), reference.softmax(x)),
            (nn("Dropout", p=0.5, v2=True), x),
            (nn("BatchNormalization", running_mean=np.ones(4), running_std=np.full(4, 3.0)), (x - 1) * 3),
        ]
        model = nn("Concat", *(layer for layer, _ in cases), dimension=2)
        self.assert_gives(model, x, np.hstack([want for _, want in cases]))

    def test_tables_and_shapes(self) -> None:
        a, b = normal(3, 4), normal(3, 4)
        model = nn(
            "Sequential",
            nn("ParallelTable", nn("Reshape", size=(2, 2), nelement=4), nn("View", size=(2, 2), numElements=4)),
            nn("ConcatTable", nn("CMulTable"), nn("Identity"), nn("CSubTable")),
            nn("FlattenTable"),
            nn("NarrowTable", offset=1, length=4),
            nn("JoinTable", dimension=1, nInputDims=2),
            nn("Narrow", dimension=2, index=2, length=-1),
            nn("SplitTable", dimension=-1),
            nn("ConcatTable", nn("DotProduct"), nn("SelectTable", index=-1)),
            nn("ParallelTable", nn("Replicate", dim=2, nfeatures=7), nn("MulConstant", constant_scalar=2)),
            nn("CAddTable"),
        )
        y = np.hstack([a * b, a, b, a - b]).reshape(3, 8, 2)[:, 1:]
        self.assert_gives(model, [a, b], y.prod(axis=2).sum(axis=1, keepdims=True) + 2 * y[:, :, 1])

    def test_errors_name_the_layer(self) -> None:
        for layer, message in [
            (nn("SpatialSubSampling"), "modules[2], nn.SpatialSubSampling: this example lacks that layer"),
            (nn("Linear", weight=normal(2, 5)), "modules[2], nn.Linear: THX_linear"),
            (nn("CAddTable"), "modules[2], nn.CAddTable: it needs item 1 of a tensor"),
        ]:
            result = self.run_model({"net": nn("Sequential", nn("Tanh"), layer)}, normal(3), "--path", "net")
            self.assertEqual(result.returncode, 1)
            self.assertIn(message, result.stderr)
