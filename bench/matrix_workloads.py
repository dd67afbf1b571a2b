"""Matrix products and functions. An input that is not plain noise is made on the first call, and kept."""

from functools import cache
from math import prod
from typing import Any

from thx import TYPES, Handle, Thx
from workload import Random, Workload

SMALL = 16


def our_logdet(thx: Thx, results: list[Handle], noise: Handle) -> None:
    if not thx.c.THXTensor_type(results[1]):
        thx.eye(results[2], SMALL, SMALL, TYPES["float32"], thx.device)
        thx.add(results[1], noise, results[2])
    thx.logdet(results[0], results[1])


@cache
def near_identity(torch: Any, noise: Any) -> Any:
    return noise + torch.eye(SMALL, device=noise.device)


def our_sparse_mm(thx: Thx, results: list[Handle], indices: Handle, values: Handle, dense: Handle) -> None:
    if not thx.c.THXTensor_isSparse(results[1]) & 1:
        side = thx.c.THXTensor_size(dense, 0)
        thx.sparse_coo_tensor(results[1], indices, values, [side, side])
        thx.coalesce(results[1], results[1])
    thx.sparse_mm(results[0], results[1], dense)


@cache
def coalesced(torch: Any, indices: Any, values: Any, side: int) -> Any:
    return torch.sparse_coo_tensor(indices, values, [side, side], check_invariants=True).coalesce()


def matrix_exp(name: str, shape: list[int], bound: float) -> Workload:
    return Workload(
        f"matrix_exp {name}",
        [Random(shape, low=-bound, high=bound)],
        lambda t, r, x: t.matrix_exp(r[0], x),
        lambda torch, x: torch.matrix_exp(x),
        memory_bound=False,
        operations=prod(shape) * shape[-1],
    )


def matmul(name: str, left: list[int], right: list[int], memory_bound: bool = True) -> Workload:
    return Workload(
        f"matmul {name}",
        [Random(left), Random(right)],
        lambda t, r, a, b: t.matmul(r[0], a, b),
        lambda torch, a, b: a @ b,
        memory_bound=memory_bound,
        high_level=False,
        operations=prod(left) * prod(right) / left[-1] / prod(left[:-2]),
    )


def workloads(n: int) -> list[Workload]:
    batch, side = [n // 2, SMALL, SMALL], 8 * n
    return [
        matmul("square", [n // 2, n // 2], [n // 2, n // 2], memory_bound=False),
        matmul("by a vector", [n, n], [n]),
        matmul("inner", [n * n], [n * n]),
        matmul("outer", [n, 1], [1, n]),
        matmul("small batches", batch, batch),
        matrix_exp("small batches", batch, 1),
        matrix_exp("large", [n // 8, n // 8], n**-0.5 * 4),
        Workload(
            "logdet small batches",
            [Random(batch, low=-0.05, high=0.05)],
            our_logdet,
            lambda torch, noise: torch.logdet(near_identity(torch, noise)),
            memory_bound=False,
        ),
        Workload(
            "sparse_mm",
            [Random([2, 16 * side], "int64", high=side), Random([16 * side]), Random([side, 128])],
            our_sparse_mm,
            lambda torch, indices, values, dense: torch.sparse.mm(coalesced(torch, indices, values, side), dense),
            memory_bound=False,
        ),
    ]
