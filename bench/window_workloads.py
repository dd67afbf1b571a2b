"""Pooling and convolution."""

from workload import Random, Workload


def workloads(n: int) -> list[Workload]:
    batch, skew = n * n >> 22, n % 8  # 16 on a GPU, and 1 on the CPU
    images = Random([16 * batch, 256, 28 + skew, 28 + skew], low=-1)
    return [
        Workload(
            "max_pool2d 3x3/2",
            [Random([8 * batch, 64, 112 + skew, 112 + skew])],
            lambda t, r, x: t.max_pool2d(r[0], x, [3], [2], [1], [], False),
            lambda torch, x: torch.max_pool2d(x, 3, 2, 1),
        ),
        Workload(
            "max_pool3d 2/2",
            [Random([batch, 32, 32, 64 + skew, 64 + skew])],
            lambda t, r, x: t.max_pool3d(r[0], x, [2], [], [], [], False),
            lambda torch, x: torch.max_pool3d(x, 2),
        ),
        Workload(
            "conv 3x3",
            [images, Random([256, 256, 3, 3], low=-1)],
            lambda t, r, x, w: t.conv2d(r[0], x, w, None, [], [1], [], 1),
            lambda torch, x, w: torch.conv2d(x, w, padding=1),
            memory_bound=False,
        ),
        Workload(
            "depthwise 3x3",
            [images, Random([256, 1, 3, 3], low=-1)],
            lambda t, r, x, w: t.conv2d(r[0], x, w, None, [], [1], [], 256),
            lambda torch, x, w: torch.conv2d(x, w, padding=1, groups=256),
        ),
    ]
