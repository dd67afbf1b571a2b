"""Compares THX's gradients with PyTorch's, for each line of test/samples, on inputs of several kinds.

PyTorch computes in Double on the CPU, whatever THX's type and device.
"""

import ctypes as c
import re
from typing import Any

import torch
from binding import RefusedError, array
from cases import Draw
from samples import Evaluation, InPyTorch, InTHX, NoReferenceError, Sample, in_turn, read_samples
from torch import Tensor

KEEP_TAPE = 1
KINDS = "plain", "Float", "ties", "zeros", "empty"
NONFINITE_KINDS = "nan", "inf", "-inf"
TOLERANCE = {torch.float32: 1e-3, torch.float64: 1e-7}
# Tables whose gradients at NaN and the infinities follow from a rule, and not from the order of a sum.
NONFINITE_TABLES = "activations", "compound", "order", "pointwise", "reductions"

# What is not compared: a pattern for "kind: line", and the reason.
DIFFERENCES = {
    r".*(dropout(_p)?=0\.|dropout\(.*, 0\.\d+(, True)?\))": "the two draw other random numbers",
    r"nan: (hardtanh|relu6|hardswish|[cs]?elu|\w+shrink|logit_eps)\(": "PyTorch's vector and scalar code disagree",
    r"(nan|-?inf): (\w+_backward|trigamma)\(": "0 times infinity in a second derivative depends on how it is written",
    r"(nan|-?inf): (cum)?prod\(": "PyTorch divides by the element, unless the tensor has a zero somewhere",
    r".*embedding_dense_backward.*True": "PyTorch's derivative forgets the scaling by frequency",
    r".*nll_loss_backward.*, 1, 1, const": "PyTorch's derivative ignores the total_weight that it is given",
    r"empty: \w*group_norm": "PyTorch gives the weight NaN for a group without elements",
    r"empty: linalg_lstsq": "PyTorch's LAPACK complains of a problem without columns",
    r"empty: pdist": "PyTorch crashes without rows",
    r"inf: logcumsumexp": "the share of an element in an infinite sum is NaN",
    r"zeros: binary_cross_entropy_backward": "PyTorch's second derivative ignores the limit on the first",
    r"(ties|zeros): \w+_reduce\(.*\"am..\", False": "PyTorch gives a share to the value of self that it left out",
}


class IncomparableError(Exception):
    """The two do not compute the same function here, or PyTorch has no gradient."""


class Inputs:
    """The tensors of one line."""

    def __init__(self, sample: Sample, kind: str, seed: int) -> None:
        self.draw: Any = Draw(f"{sample.text} {kind} {seed}", "", {}, "cpu")
        self.kind = kind
        self.real = torch.float32 if kind == "Float" else torch.float64
        self.emptied = None  # each such size becomes 0
        if kind == "empty":
            shapes = re.findall(r"\bf\(([\d, ]*)", sample.text)
            sizes = sorted(set(map(int, re.findall(r"\d+", " ".join(shapes))))) or [0]
            self.emptied = sizes[seed % len(sizes)]
        words = Evaluation(self.make, self.real)
        words.results(sample)
        self.made: list[Tensor] = words.inputs

    def in_double(self) -> list[Tensor]:
        return [t.detach().double().requires_grad_(t.requires_grad) if t.is_floating_point() else t for t in self.made]

    def changed(self, values: Tensor, low: float, high: float) -> Tensor:
        some = torch.rand(values.shape, generator=self.draw.generator) < self.draw.choice([0.3, 0.6, 1])
        if self.kind == "ties":
            step = self.draw.choice([0.5, 1, 1]) if high - low > 1 else 0.25
            return values.div(step).round().mul(step).clamp(low, high)
        if self.kind == "zeros":
            return values.masked_fill(some, 0)
        if self.kind in NONFINITE_KINDS and self.draw.chance(0.7):
            return values.masked_fill(some, float(self.kind))
        return values

    def make(self, word: str, *sizes: Any, low: float | None = None, high: float = 2) -> Tensor:
        shape = [0 if size == self.emptied else size for size in sizes]
        if word in ("floats", "longs"):
            tensor = torch.tensor(sizes[0], dtype=self.real if word == "floats" else torch.int64)
        elif word in ("ints", "bools"):
            tensor = self.draw.tensor(shape, torch.int64 if word == "ints" else torch.bool, low or 0, high, expanded=0)
        else:
            low = -2 if low is None else low
            tensor = self.draw.tensor(shape, self.real, low, high, special=0, expanded=0)
            tensor.copy_(self.changed(tensor, low, high))
        return tensor.requires_grad_(word[0] == "f")


def dense(tensor: Tensor) -> Tensor:
    return (tensor.to_dense() if tensor.is_sparse else tensor.rename(None)).detach().double()


def mismatch(got: Tensor | None, want: Tensor, tolerance: float) -> str | None:
    if got is None or got.shape != want.shape:
        return f"the shape is not {list(want.shape)}"
    got, want = dense(got), dense(want)
    scale = float(want.nan_to_num(0, 0, 0).abs().max()) if want.numel() else 0
    wrong = ~torch.isclose(got, want, rtol=0, atol=tolerance * max(scale, 1), equal_nan=True)
    return f"at {wrong.nonzero()[0].tolist()} it is {got[wrong][0]}, not {want[wrong][0]}" if wrong.any() else None


def our_results(thx: Any, sample: Sample, inputs: Inputs) -> tuple[list[Any], list[Any]]:
    """With the leaves."""
    handles = [thx.to_thx(tensor) for tensor in inputs.made]
    leaves = [handle for handle, tensor in zip(handles, inputs.made, strict=True) if tensor.requires_grad]
    for leaf in leaves:
        thx.call("THXTensor_requireGrad", leaf, c.c_bool(True))
    results = InTHX(thx, in_turn(handles), inputs.real).results(sample)
    thx.call("THXSynchronize", thx.device)
    return results, leaves


def our_gradients(thx: Any, result: Any, weights: Tensor, leaves: list[Any]) -> list[Tensor]:
    if not thx.c.THXTensor_requiresGrad(result) & 1:
        return [torch.zeros_like(thx.to_torch(leaf)) for leaf in leaves]
    slots = [thx.fresh() for _ in leaves]
    gradient = thx.to_thx(weights.to(thx.to_torch(result).dtype))
    results, inputs = array(c.c_void_p, slots), array(c.c_void_p, leaves)
    thx.call("THXTape_gradients", results, result, gradient, inputs, len(leaves), KEEP_TAPE)
    return [thx.to_torch(slot) for slot in slots]


def compare(thx: Any, sample: Sample, inputs: Inputs) -> None:
    theirs, tolerance = InPyTorch(in_turn(inputs.in_double()), torch.float64), TOLERANCE[inputs.real]
    try:
        results, leaves = our_results(thx, sample, inputs)  # first, since some bad arguments crash PyTorch
        expected = theirs.results(sample)
    except (RuntimeError, IndexError, ValueError, NoReferenceError, RefusedError) as error:
        raise IncomparableError(repr(error)) from error
    pairs = [(ours, want) for ours, want in zip(results, expected, strict=False) if want is not None]
    pairs = [(ours, want) for ours, want in pairs if want.requires_grad or want.dtype == torch.int64]
    for ours, want in pairs:  # such as the choice among ties, or the sign of an eigenvector
        if problem := mismatch(thx.to_torch(ours), want, tolerance):
            raise IncomparableError(f"a result differs: {problem}")
    pairs = [(ours, want) for ours, want in pairs if want.requires_grad]
    if not pairs:
        raise IncomparableError("PyTorch gives no result a gradient")
    sources = [tensor for tensor in theirs.inputs if tensor.requires_grad]
    for i, (ours, want) in enumerate(pairs):
        weights = inputs.draw.tensor(want.shape, inputs.real, special=0)
        try:
            total = (want.to_dense(masked_grad=False) * weights).sum()
            wanted = torch.autograd.grad(total, sources, retain_graph=True, materialize_grads=True)
        except RuntimeError as error:
            raise IncomparableError(repr(error)) from error
        for k, got in enumerate(our_gradients(thx, ours, weights, leaves)):
            problem = mismatch(got, wanted[k], tolerance)
            assert not problem, f"the gradient of result {i} for leaf {k}: {problem}"


def check(thx: Any, sample: Sample, seeds: range) -> str | None:
    """Returns what is wrong, or None. It raises IncomparableError if no trial gives anything to compare."""
    obstacles: list[IncomparableError] = []
    agreed = False
    for kind in KINDS + (NONFINITE_KINDS if sample.table in NONFINITE_TABLES else ()):
        reasons = [reason for pattern, reason in DIFFERENCES.items() if re.match(pattern, f"{kind}: {sample.text}")]
        obstacles += map(IncomparableError, reasons)
        for seed in () if reasons else seeds:
            inputs = Inputs(sample, kind, seed)
            try:
                compare(thx, sample, inputs)
                agreed = True
            except IncomparableError as error:
                obstacles.append(error)
            except (AssertionError, RefusedError) as error:
                shown = [t.tolist() if t.numel() <= 8 else t.shape for t in inputs.made]
                return f"{kind}, seed {seed}, {shown}: {error}"
            finally:
                thx.free_all()
    if not agreed:
        raise obstacles[0]
    return None


def chosen_samples(pattern: str) -> dict[str, Sample]:
    """The lines that have a gradient, by the names that reports give them."""
    lines = {f"gradient of {sample.text} ({sample.table}.txt:{sample.number})": sample for sample in read_samples()}
    return {
        name: sample
        for name, sample in lines.items()
        if re.search(pattern, name)
        and re.search(r"\bf(loats)?\(", sample.text)
        and all(op.is_differentiable for op in sample.ops())
    }
