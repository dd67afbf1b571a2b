"""Pointwise ops and copies."""

from workload import Random, Workload


def workloads(n: int) -> list[Workload]:
    flat, square = Random([n * n], low=0.1), Random([n, n])
    return [
        Workload("xlogy", [flat, flat], lambda t, r, x, y: t.xlogy(r[0], x, y), lambda torch, x, y: torch.xlogy(x, y)),
        Workload(
            "mvlgamma p=3",
            [Random([n * n], low=2, high=6)],
            lambda t, r, x: t.mvlgamma(r[0], x, 3),
            lambda torch, x: torch.mvlgamma(x, 3),
        ),
        Workload(
            "margin_ranking_loss",
            [flat] * 3,
            lambda t, r, *x: t.margin_ranking_loss(r[0], *x, 0.5, 1),
            lambda torch, *x: torch.nn.functional.margin_ranking_loss(*x, 0.5),
        ),
        Workload(
            "add", [flat, flat], lambda t, r, x, y: t.add(r[0], x, y), lambda torch, x, y: x + y, high_level=False
        ),
        Workload(
            "add transposed",
            [square, Random([n, n], order=(1, 0))],
            lambda t, r, x, y: t.add(r[0], x, y),
            lambda torch, x, y: x + y,
            high_level=False,
        ),
        Workload(
            "copy transposed",
            [Random([n, n], order=(1, 0))],
            lambda t, r, x: t.clone(r[0], x),
            lambda torch, x: x.contiguous(),
            high_level=False,
        ),
        Workload(
            "add a row",
            [square, Random([n])],
            lambda t, r, x, y: t.add(r[0], x, y),
            lambda torch, x, y: x + y,
            high_level=False,
        ),
        Workload(
            "remainder int8",
            [Random([4 * n * n], "int8", -100, 100)],
            lambda t, r, x: t.remainder_integer(r[0], x, 7),
            lambda torch, x: x % 7,
            high_level=False,
        ),
    ]
