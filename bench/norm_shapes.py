"""The norms' share of the memory limit over many shapes: those of published models, and random ones."""

import argparse
import random
import statistics
from collections.abc import Callable

from measure import MAX_RESULTS, copy_bandwidth, microseconds, new_input, usual_side
from thx import Thx
from transformer_workloads import group_norms, norms
from workload import Workload

GOAL, DRAWS = 0.85, 40

# Of language and vision transformers, and of their heads.
MODEL_WIDTHS = (
    *(64, 96, 128, 192, 256, 384, 512, 576, 640, 768, 896, 960, 1024, 1152, 1280, 1408, 1536, 1600, 1664, 2048),
    *(2304, 2560, 2880, 3072, 3584, 4096, 4544, 4608, 5120, 5376, 6144, 6656, 7168, 8192, 9216, 12288, 14336, 16384),
)

# The channels for each side of a plane: in ResNet-50, and in Stable Diffusion's U-Nets and decoder up to 1,024 pixels.
MODEL_PLANES = {
    7: (512, 2048),
    14: (256, 512, 1024),
    28: (128, 256, 512),
    56: (64, 128, 256),
    112: (64,),
    8: (1280, 2560),
    16: (640, 1280, 1920, 2560),
    32: (320, 640, 960, 1280, 1920, 2560),
    64: (320, 512, 640, 960, 1280, 1920),
    128: (320, 512, 640, 960),
    256: (256, 512),
    512: (128, 256, 512),
    1024: (128, 256),
}

Shapes = dict[str, list[Workload]]


def kinds_of_shape(count: int, draw: random.Random) -> dict[str, Shapes]:
    def between(low: float, high: float) -> int:
        return int(low * (high / low) ** draw.random())

    def rows(widths: list[int]) -> Shapes:
        return {str(width): norms(max(count // width, 1), width) for width in sorted(widths)}

    def planes(shapes: list[tuple[int, int, int]]) -> Shapes:
        return {"x".join(map(str, shape)): group_norms(count, *shape) for shape in sorted(shapes)}

    def drawn(one: Callable[[], int]) -> list[int]:
        return [one() for _ in range(DRAWS)]

    def any_planes() -> tuple[int, int, int]:
        return 32 * between(2, 65), between(7, 512), between(7, 512)

    return {
        "models' widths": rows(list(MODEL_WIDTHS)),
        "models' planes": planes([(channels, side, side) for side, some in MODEL_PLANES.items() for channels in some]),
        "multiples of 64": rows(drawn(lambda: 64 * between(1, 1.5e6 / 64))),
        "multiples of 8": rows(drawn(lambda: 8 * between(8, 2e5 / 8))),
        "odd widths": rows(drawn(lambda: between(128, 2e5) | 1)),
        "any planes": planes([any_planes() for _ in range(DRAWS)]),
    }


def bytes_a_microsecond(thx: Thx, workload: Workload) -> float:
    inputs = [new_input(thx, spec) for spec in workload.inputs]
    results = [thx.fresh() for _ in range(MAX_RESULTS)]
    took = microseconds(thx, lambda: workload.ours(thx, results, *inputs), batches=3)
    rate = sum(map(thx.bytes_of, [*inputs, *results])) / took
    thx.free_all()
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", default="build")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    thx = Thx(options.build)
    n = usual_side(thx)
    limit = copy_bandwidth(thx, 4 * n * n)
    print(f"{'':44}{'median':>7}{'worst':>7}  under {GOAL:.0%}")
    for kind, shapes in kinds_of_shape(2 * n * n, random.Random(options.seed)).items():
        for workloads in zip(*shapes.values(), strict=True):
            shares = [bytes_a_microsecond(thx, workload) / limit for workload in workloads]
            misses = [f"{shape} ({share:.1%})" for shape, share in zip(shapes, shares, strict=True) if share < GOAL]
            name = f"{workloads[0].name.rpartition(' ')[0]}, {kind}"
            print(f"{name:44}{statistics.median(shares):7.0%}{min(shares):7.0%}  {', '.join(misses)}", flush=True)


if __name__ == "__main__":
    main()
