"""What a file of workloads needs. Such a file is named *_workloads.py and defines `workloads(n) -> list[Workload]`,
where n is the side of a large square: 8192 on a GPU, 2048 on the CPU, plus any skew."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass
class Random:
    """An input, uniform on [low, high), and then viewed with its dimensions in `order`."""

    shape: Sequence[int]
    dtype: str = "float32"
    low: float = 0
    high: float = 1
    order: Sequence[int] = ()


@dataclass
class Workload:
    name: str
    inputs: Sequence[Random]
    ours: Callable[..., object]  # (thx, a list of result handles, *inputs)
    peer: Callable[..., object]  # (torch, *inputs); its first result must agree with ours
    memory_bound: bool = True  # the limit is then to read the inputs and write the results once
    high_level: bool = True
