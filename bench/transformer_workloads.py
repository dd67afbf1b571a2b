"""Norms, activations, cross-entropy and embedding, in BFloat16."""

import ctypes as c
from collections.abc import Sequence
from typing import Any

from workload import Random, Workload

EPS, VOCABULARY, SUM, IGNORED = 1e-5, 50257, 2, -100
ALL, BOTH = (c.c_bool * 3)(True, True, True), (c.c_bool * 2)(True, True)


def narrow(shape: Sequence[int], low: float = -2, high: float = 2) -> Random:
    return Random(shape, "bfloat16", low, high)


def statistics(x: Any, *tensors: Any) -> list[Any]:
    """PyTorch wants them in Float on a GPU, and in the weights' type on the CPU."""
    return [tensor if x.is_cuda else tensor.to(x.dtype) for tensor in tensors]


def rms_gradients(torch: Any, g: Any, x: Any, rstd: Any, weight: Any) -> Any:
    """PyTorch has an op for them on a GPU only."""
    if x.is_cuda:
        return torch.ops.aten._fused_rms_norm_backward(g, x, weight.shape, rstd, weight, [True, True])
    scaled, weighted = x * rstd, g.float() * weight
    slopes = (weighted - scaled * (weighted * scaled).mean(1, keepdim=True)) * rstd
    return slopes.to(x.dtype), (g * scaled).sum(0).to(x.dtype)


def norms(rows: int, width: int) -> list[Workload]:
    x, vector, statistic = narrow([rows, width]), narrow([width]), Random([rows, 1])
    return [
        Workload(
            f"bf16 layer_norm {width}",
            [x, vector, vector],
            lambda t, r, x, w, b: t.layer_norm(r[0], x, [width], w, b, EPS),
            lambda torch, x, w, b: torch.layer_norm(x, [width], w, b, EPS),
        ),
        Workload(
            f"bf16 rms_norm {width}",
            [x, vector],
            lambda t, r, x, w: t.rms_norm(r[0], x, [width], w, EPS),
            lambda torch, x, w: torch.rms_norm(x, [width], w, EPS),
        ),
        Workload(
            f"bf16 layer_norm backward {width}",
            [x, x, statistic, statistic, vector],
            lambda t, r, g, x, m, s, w: t.native_layer_norm_backward(*r[:3], g, x, [width], m, s, w, w, ALL),
            lambda torch, g, x, m, s, w: torch.ops.aten.native_layer_norm_backward(
                g, x, [width], *statistics(x, m, s), w, w, list(ALL)
            ),
        ),
        Workload(
            f"bf16 rms_norm backward {width}",
            [x, x, statistic, vector],
            lambda t, r, g, x, s, w: t.fused_rms_norm_backward(*r[:2], g, x, [width], s, w, BOTH),
            rms_gradients,
        ),
    ]


def group_norms(count: int, channels: int, height: int, width: int) -> list[Workload]:
    batch, groups = max(count // (channels * height * width), 1), 32
    x, vector, statistic = narrow([batch, channels, height, width]), narrow([channels]), narrow([batch, groups], 0, 1)
    sizes = batch, channels, height * width, groups
    return [
        Workload(
            f"bf16 group_norm {width}",
            [x, vector, vector],
            lambda t, r, x, w, b: t.group_norm(r[0], x, groups, w, b, EPS),
            lambda torch, x, w, b: torch.group_norm(x, groups, w, b, EPS),
        ),
        Workload(
            f"bf16 group_norm backward {width}",
            [x, x, statistic, statistic, vector],
            lambda t, r, *given: t.native_group_norm_backward(*r[:3], *given, *sizes, ALL),
            lambda torch, *given: torch.ops.aten.native_group_norm_backward(*given, *sizes, list(ALL)),
        ),
    ]


def logit_gradient(torch: Any, g: Any, logs: Any, target: Any, _: Any) -> Any:
    """PyTorch's two steps, from the log-softmax that it saves."""
    slopes = torch.ops.aten.nll_loss_backward(g.to(logs.dtype), logs, target, None, SUM, IGNORED, g.to(logs.dtype))
    return torch._log_softmax_backward_data(slopes, logs, 1, logs.dtype)


def workloads(n: int) -> list[Workload]:
    count, tokens = 2 * n * n, n // 4
    square = narrow([2 * n, n])
    logits, targets = narrow([tokens, VOCABULARY], -14, -8), Random([tokens], "int64", 0, VOCABULARY)
    widths = 64, 576, 768, 1001, 4096, 8193, 16384, 65536, count // 128, count // 8
    sides = n // 512, n // 128, n // 32, n // 16
    return [
        *(workload for width in widths for workload in norms(count // width, width)),
        *(workload for side in sides for workload in group_norms(count, 256, side, side)),
        Workload(
            "bf16 gelu tanh",
            [square],
            lambda t, r, x: t.gelu(r[0], x, b"tanh"),
            lambda torch, x: torch.nn.functional.gelu(x, approximate="tanh"),
        ),
        Workload(
            "bf16 gelu tanh backward",
            [square, square],
            lambda t, r, g, x: t.gelu_backward(r[0], g, x, b"tanh"),
            lambda torch, g, x: torch.ops.aten.gelu_backward(g, x, approximate="tanh"),
        ),
        Workload("bf16 silu", [square], lambda t, r, x: t.silu(r[0], x), lambda torch, x: torch.nn.functional.silu(x)),
        Workload(
            "bf16 cross_entropy",
            [logits, targets],
            lambda t, r, x, y: t.fused_cross_entropy(*r[:2], x, y, SUM, IGNORED),
            lambda torch, x, y: torch.nn.functional.cross_entropy(x.float(), y, reduction="sum"),
        ),
        Workload(
            "bf16 cross_entropy backward",
            [Random([], low=1, high=1), logits, targets, Random([tokens, 2], high=0)],
            lambda t, r, *x: t.fused_cross_entropy_backward(r[0], *x, SUM, IGNORED),
            logit_gradient,
        ),
        Workload(
            "bf16 embedding backward",
            [narrow([2 * n, 768]), Random([2 * n], "int64", 0, VOCABULARY)],
            lambda t, r, g, i: t.embedding_dense_backward(r[0], g, i, VOCABULARY, -1, False),
            lambda torch, g, i: torch.ops.aten.embedding_dense_backward(g, i, VOCABULARY, -1, False),
        ),
    ]
