"""What a file of workloads needs. Such a file is named *_workloads.py and defines `workloads(n) -> list[Workload]`,
where n is the side of a large square: 8192 on a GPU, 2048 on the CPU, plus any skew."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Random:
    """An input, uniform on [low, high), changed in place by `arrange`, and viewed with its dimensions in `order`."""

    shape: Sequence[int]
    dtype: str = "float32"
    low: float = 0
    high: float = 1
    order: Sequence[int] = ()
    arrange: Callable[..., object] | None = None  # (thx, the tensor)


@dataclass
class Workload:
    name: str
    inputs: Sequence[Random]
    ours: Callable[..., object]  # (thx, a list of result handles, *inputs)
    peer: Callable[..., object]  # (torch, *inputs); its first result must agree with ours
    memory_bound: bool = True  # the limit is then to read the inputs and write the results once
    high_level: bool = True
    operations: float = 0  # if they grow faster than the data, up to a constant factor


def all_workloads(n: int) -> list[Workload]:
    files = sorted(Path(__file__).parent.glob("*_workloads.py"))
    return [workload for file in files for workload in importlib.import_module(file.stem).workloads(n)]
