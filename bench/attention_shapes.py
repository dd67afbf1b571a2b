"""Attention's speed-up over PyTorch at random shapes, half of them causal."""

import argparse
import random
import statistics
import sys
from collections.abc import Callable
from functools import partial

from attention_workloads import training
from measure import MAX_RESULTS, microseconds, usual_side
from run import agrees, make_input, torch
from thx import Thx, marshal
from workload import Workload

GOAL, ROUNDS = 0.95, 4


class Repeating(Thx):
    """Can repeat its last call without converting the arguments again, which takes longer than a short kernel."""

    last: Callable[[], object]

    def call(self, name: str, *arguments: object) -> None:
        super().call(name, *arguments)
        self.last = partial(getattr(self.c, name), *[item for argument in arguments for item in marshal(argument)])


def random_pair(draw: random.Random, longest: int, causal: bool) -> list[Workload]:
    """Forward and backward. Lengths and the tokens of a batch are drawn evenly in their logarithm."""
    length = int(longest ** draw.random())
    size, heads = draw.choice([32, 64, 64, 64, 80, 128, 128]), draw.choice([1, 2, 4, 6, 8, 12, 16, 32])
    key_heads = heads // draw.choice([1, 4]) if heads >= 16 else heads
    batch = min(max(int(2 * longest / 32 ** draw.random()) // length, 1), 256)
    name = f"{batch} x {heads}/{key_heads} x {length} x {size}{', causal' * causal}"
    return training(name, batch, heads, key_heads, length, size, causal)


def speed_up(thx: Repeating, workload: Workload) -> float:
    """The sides take turns at going first, since a GPU slows down as it warms up."""
    inputs, twins = zip(*(make_input(thx, spec) for spec in workload.inputs), strict=True)
    results = [thx.fresh() for _ in range(MAX_RESULTS)]
    workload.ours(thx, results, *inputs)
    ours, peer = thx.last, partial(workload.peer, torch, *twins)
    if not agrees(thx, results[0], peer()):
        sys.exit(f"{workload.name} differs from PyTorch's")
    times: dict[Callable[[], object], list[float]] = {ours: [], peer: []}
    for side in (ours, peer, peer, ours) * (ROUNDS // 2):
        times[side].append(microseconds(thx, side, batches=3))
    thx.free_all()
    return statistics.median(times[peer]) / statistics.median(times[ours])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", default="build")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shapes", type=int, default=80)
    options = parser.parse_args()
    if not torch:
        parser.error("PyTorch is not installed")
    if options.shapes < 1:
        parser.error("--shapes must be at least 1")

    thx, draw = Repeating(options.build), random.Random(options.seed)
    torch.set_grad_enabled(False)
    pairs = [random_pair(draw, usual_side(thx), causal=index % 2 == 0) for index in range(options.shapes)]
    print(f"{'':10}{'median':>7}{'worst':>7}  under {GOAL}")
    for direction, workloads in zip(("forward", "backward"), zip(*pairs, strict=True), strict=True):
        ratios = [speed_up(thx, workload) for workload in workloads]
        misses = [f"{one.name} ({ratio:.3f})" for one, ratio in zip(workloads, ratios, strict=True) if ratio < GOAL]
        print(f"{direction:10}{statistics.median(ratios):7.2f}{min(ratios):7.2f}  {'; '.join(misses)}", flush=True)


if __name__ == "__main__":
    main()
