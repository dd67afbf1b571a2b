"""Reductions and scans."""

from workload import Random, Workload


def workloads(n: int) -> list[Workload]:
    square = [Random([n, n], low=-1)]

    def total(name: str, dim: int, *shape: int) -> Workload:
        return Workload(
            name,
            [Random(shape)],
            lambda t, r, x: t.sum(r[0], x, [dim], False, 0),
            lambda torch, x: torch.sum(x, dim),
            high_level=False,
        )

    def running(name: str, dim: int, *shape: int) -> Workload:
        return Workload(
            name,
            [Random(shape)],
            lambda t, r, x: t.cumsum(r[0], x, dim, 0),
            lambda torch, x: torch.cumsum(x, dim),
            high_level=False,
        )

    return [
        Workload(
            "logsumexp dim1",
            square,
            lambda t, r, x: t.logsumexp(r[0], x, [1], False),
            lambda torch, x: torch.logsumexp(x, 1),
        ),
        Workload(
            "logcumsumexp dim1",
            square,
            lambda t, r, x: t.logcumsumexp(r[0], x, 1),
            lambda torch, x: torch.logcumsumexp(x, 1),
        ),
        Workload(
            "aminmax dim1",
            square,
            lambda t, r, x: t.aminmax(r[0], r[1], x, [1], False),
            lambda torch, x: torch.aminmax(x, dim=1),
        ),
        Workload(
            "nanmean dim1",
            [Random([n, n])],
            lambda t, r, x: t.nanmean(r[0], x, [1], False, 0),
            lambda torch, x: torch.nanmean(x, 1),
        ),
        total("sum all", 0, n * n),
        total("sum dim0", 0, n, n),
        total("sum of short rows", 1, n * n // 4, 4),
        running("cumsum all", 0, n * n),
        running("cumsum dim0", 0, n, n),
        running("cumsum dim1", 1, n, n),
    ]
