"""Sorting and selection."""

from workload import Random, Workload


def workloads(n: int) -> list[Workload]:
    def sort(name: str, *shape: int) -> Workload:
        return Workload(
            name,
            [Random(shape, low=-1)],
            lambda t, r, x: t.sort(r[0], r[1], x, -1, False),
            lambda torch, x: torch.sort(x),
            memory_bound=False,
            high_level=False,
        )

    return [
        Workload("median all", [Random([n * n])], lambda t, r, x: t.median(r[0], x), lambda torch, x: torch.median(x)),
        Workload(
            "nanmedian dim1",
            [Random([n, n])],
            lambda t, r, x: t.nanmedian_dim(r[0], r[1], x, 1, False),
            lambda torch, x: torch.nanmedian(x, 1),
        ),
        sort("sort", n * n // 4),
        sort("sort rows", 2 * n, n // 8),
        Workload(
            "topk 50 of rows",
            [Random([n // 8, 6 * n], low=-1)],
            lambda t, r, x: t.topk(r[0], r[1], x, 50, 1, True, True),
            lambda torch, x: torch.topk(x, 50),
            high_level=False,
        ),
    ]
