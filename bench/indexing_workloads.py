"""Picking and joining."""

from typing import Any

from workload import Random, Workload


def index_add(thx: Any, results: list[Any], source: Any, index: Any, rows: int) -> None:
    thx.zeros(results[0], [rows, 64], 0, thx.device)
    thx.index_add(results[0], 0, index, source)


def workloads(n: int) -> list[Workload]:
    rows, targets = n * n // 64, n * n // 1024
    table, square, mask = Random([rows, 64]), Random([n, n]), Random([n, n], "bool", high=2)
    return [
        Workload(
            "index_select rows",
            [table, Random([rows], "int64", high=rows)],
            lambda t, r, x, i: t.index_select(r[0], x, 0, i),
            lambda torch, x, i: x.index_select(0, i),
            high_level=False,
        ),
        Workload(
            "index_select columns",
            [square, Random([n], "int64", high=n)],
            lambda t, r, x, i: t.index_select(r[0], x, 1, i),
            lambda torch, x, i: x.index_select(1, i),
            high_level=False,
        ),
        Workload(
            "index_add rows",
            [table, Random([rows], "int64", high=targets)],
            lambda t, r, x, i: index_add(t, r, x, i, targets),
            lambda torch, x, i: x.new_zeros(targets, 64).index_add_(0, i, x),
            high_level=False,
        ),
        Workload(
            "gather dim1",
            [square, Random([n, n], "int64", high=n)],
            lambda t, r, x, i: t.gather(r[0], x, 1, i),
            lambda torch, x, i: x.gather(1, i),
            high_level=False,
        ),
        Workload(
            "masked_select",
            [square, mask],
            lambda t, r, x, m: t.masked_select(r[0], x, m),
            lambda torch, x, m: x.masked_select(m),
            high_level=False,
        ),
        Workload(
            "cat dim1",
            [square, square],
            lambda t, r, x, y: t.cat(r[0], [x, y], 1),
            lambda torch, x, y: torch.cat([x, y], 1),
            high_level=False,
        ),
    ]
