"""Runs each workload at its usual size and at ten times that, and says which grow faster than the op needs. To those of
the benchmark it adds sorts, selections and sums by index of the inputs that are often their worst."""

import argparse
import re
import sys
from collections.abc import Callable
from functools import partial
from math import log, prod, sqrt
from typing import Any, NamedTuple

from measure import MAX_RESULTS, microseconds, new_input, scratch_megabytes, usual_side
from thx import CPU, Handle, Thx
from workload import Random, Workload, all_workloads

# An algorithm of order n^1.5 would exceed its need 3.2 times over, and a quadratic one 10 times.
TIME_MARGIN = 2.0
MEMORY_MARGIN = 1.25
# Scratch below this share of the data is not judged, since it comes in steps.
SMALL_SCRATCH = 0.05
# A smaller square may fit a CPU's cache, and then its time says nothing of one that does not.
UNCACHED_SIDE = 4096


def organ_pipe(thx: Thx, x: Handle) -> None:
    """Values in [-1, 1) come to fall and then rise."""
    thx.sort(x, thx.fresh(), x, -1, False)
    thx.abs(x, x)


ARRANGEMENTS: dict[str, Callable[[Thx, Handle], object] | None] = {
    "random": None,
    "ascending": lambda thx, x: thx.sort(x, thx.fresh(), x, -1, False),
    "descending": lambda thx, x: thx.sort(x, thx.fresh(), x, -1, True),
    "organ pipe": organ_pipe,
    "all equal": lambda thx, x: thx.sub(x, x, x),
    "two values": lambda thx, x: thx.floor(x, x),
}
ORDERINGS: dict[str, Callable[..., object]] = {
    "sort": lambda t, r, x: t.sort(r[0], r[1], x, -1, False),
    "topk 100": lambda t, r, x: t.topk(r[0], r[1], x, 100, -1, True, True),
    "median": lambda t, r, x: t.median_dim(r[0], r[1], x, -1, False),
    "mode": lambda t, r, x: t.mode(r[0], r[1], x, -1, False),
}


def add_to_one_row(thx: Any, results: list[Handle], source: Handle, index: Handle, repeatably: bool) -> None:
    thx.call("THXSetDeterministic", repeatably)
    thx.zeros(results[0], [1024, 16], 0, thx.device)
    thx.index_add(results[0], 0, index, source)
    thx.call("THXSetDeterministic", False)


def workloads(n: int) -> list[Workload]:
    count, no_peer = n * n // 4, NotImplemented
    crowded = [Random([count // 16, 16]), Random([count // 16], "int64")]
    return [
        *all_workloads(n),
        *(
            Workload(f"{op}, {slices}, {arrangement}", [Random(shape, low=-1, arrange=arrange)], call, no_peer)
            for op, call in ORDERINGS.items()
            for slices, shape in (("whole", [count]), ("64 rows", [64, count // 64]))
            for arrangement, arrange in ARRANGEMENTS.items()
        ),
        Workload("index_add to one row", crowded, partial(add_to_one_row, repeatably=False), no_peer),
        Workload("index_add to one row, repeatably", crowded, partial(add_to_one_row, repeatably=True), no_peer),
    ]


def elements(workload: Workload) -> int:
    return sum(prod(spec.shape) for spec in workload.inputs)


def growth(workload: Workload, larger: Workload) -> float:
    return max(elements(larger) / elements(workload), larger.operations / (workload.operations or float("inf")))


def with_ten_times(n: int) -> list[tuple[Workload, Workload]]:
    """Most inputs grow with the square of the side, and some with the side itself. Those of a fixed size are left out.
    A name may change with the size."""
    sides = n, int(n * sqrt(10)) // 64 * 64 + 64, 10 * n
    pairs = [
        (usual, min(larger, key=lambda other: abs(log(growth(usual, other) / 10))))
        for usual, *larger in zip(*map(workloads, sides), strict=True)
    ]
    return [pair for pair in pairs if growth(*pair) > 1]


class Cost(NamedTuple):
    microseconds: float
    scratch: float  # in megabytes, as is the next
    data: float


def cost_of(thx: Thx, workload: Workload) -> Cost:
    inputs = [new_input(thx, spec) for spec in workload.inputs]
    results = [thx.fresh() for _ in range(MAX_RESULTS)]
    taken = microseconds(thx, lambda: workload.ours(thx, results, *inputs), batches=3)
    scratch = scratch_megabytes(thx, lambda: workload.ours(thx, results, *inputs))
    data = sum(thx.bytes_of(t) for t in [*inputs, *results] if not thx.c.THXTensor_isSparse(t) & 1) / 1e6
    thx.free_all()
    return Cost(taken, scratch, data)


def scales(thx: Thx, workload: Workload, larger: Workload) -> bool:
    """Prints a row, and returns whether time and memory stayed within the op's need."""
    small, large = cost_of(thx, workload), cost_of(thx, larger)
    data = large.data / small.data
    need = max(data, larger.operations / workload.operations if workload.operations else 0)
    time = large.microseconds / small.microseconds
    shares = small.scratch / small.data, large.scratch / large.data
    faults = ["TIME"] * (time > TIME_MARGIN * need)
    faults += ["MEMORY"] * (shares[1] > max(MEMORY_MARGIN * shares[0], SMALL_SCRATCH))
    row = (
        f"{workload.name:38}{small.microseconds:10.0f}{data:7.1f}{need:7.1f}{time:7.1f}{shares[0]:9.0%}{shares[1]:7.0%}"
    )
    print(row, *faults, flush=True)
    return not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a regular expression for the workloads to run")
    parser.add_argument("--build", default="build")
    parser.add_argument("--cpu", action="store_true")
    options = parser.parse_args()

    thx = Thx(options.build)
    thx.device = CPU if options.cpu else thx.device
    n = max(usual_side(thx), UNCACHED_SIDE)
    print(f"{'CPU' if thx.device == CPU else 'GPU'}, n = {n}")
    print(f"{'':48}{'growth of':^21}{'scratch / data':>16}")
    print(f"{'workload':38}{'us':>10}{'data':>7}{'need':>7}{'time':>7}{'usual':>9}{'large':>7}")
    chosen = [pair for pair in with_ten_times(n) if re.search(options.only, pair[0].name)]
    passed = sum(scales(thx, *pair) for pair in chosen)
    print(f"{passed} of {len(chosen)} workloads grow no faster than they need")
    return passed < len(chosen) or not chosen


if __name__ == "__main__":
    sys.exit(main())
