"""Softmax, batch norm and recurrent networks."""

from functools import cache
from typing import Any

from workload import Random, Workload

LSTM, LAYERS = 2, 2


def log_softmax(name: str, shape: list[int], dim: int, high_level: bool = True) -> Workload:
    return Workload(
        f"log_softmax {name}",
        [Random(shape, low=-4, high=4)],
        lambda t, r, x: t.log_softmax(r[0], x, dim, 0),
        lambda torch, x: torch.log_softmax(x, dim),
        high_level=high_level,
    )


@cache
def lstm_module(torch: Any, *weights: Any) -> Any:
    """A module keeps its weights in the one buffer that cuDNN wants."""
    units = weights[0].shape[1]
    module = torch.nn.LSTM(units, units, LAYERS, device=weights[0].device).eval()
    for parameter, weight in zip(module.parameters(), weights, strict=True):
        parameter.copy_(weight)
    return module


def workloads(n: int) -> list[Workload]:
    channels, units = n // 32, n // 16
    images = Random([channels, channels, 28, 28])
    cell = [Random(shape, low=-0.05, high=0.05) for shape in [[4 * units, units]] * 2 + [[4 * units]] * 2]
    return [
        log_softmax("vocabulary", [n // 8, 50257], 1),
        log_softmax("dim1", [n, n], 1),
        log_softmax("dim0", [n, n], 0),
        log_softmax("short rows", [n * n // 16, 10], 1, high_level=False),
        Workload(
            "log_softmax backward",
            [Random([n, n], low=-1), Random([n, n], low=-12, high=-8)],
            lambda t, r, g, y: t.log_softmax_backward_data(r[0], g, y, 1, 0),
            lambda torch, g, y: torch._log_softmax_backward_data(g, y, 1, y.dtype),
        ),
        Workload(
            "native_batch_norm train",
            [images, *[Random([channels])] * 4],
            lambda t, r, *x: t.native_batch_norm(*r[:3], *x, True, 0.1, 1e-5),
            lambda torch, *x: torch.native_batch_norm(*x, True, 0.1, 1e-5),
        ),
        Workload(
            "batch_norm_stats",
            [images],
            lambda t, r, x: t.batch_norm_stats(*r[:2], x, 1e-5),
            lambda torch, x: (
                torch.batch_norm_stats(x, 1e-5) if x.is_cuda else torch.batch_norm_update_stats(x, None, None, 0)
            ),
        ),
        Workload(
            "lstm, 2 layers, 100 steps",
            [Random([100, n // 128, units], low=-1), *cell * LAYERS],
            lambda t, r, x, *w: t.rnn(*r[:4], x, list(w), None, None, LSTM, LAYERS, False, 0.0, False, False, []),
            lambda torch, x, *w: lstm_module(torch, *w)(x),
            memory_bound=False,
            operations=n // 128 * units**2,
        ),
    ]
