"""The ResNet-18 example beside PyTorch: how far the logits differ, and the median time of a pass in float32.

PYTHONPATH=examples:test/python python3 bench/models/resnet18_beside_pytorch.py [--gpu] [--seeded | --model FOLDER]
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import reference
import resnet18
import thx
import torch
from torch.nn import functional


def pytorch_resnet18(weights: dict[str, torch.Tensor], folded: bool) -> Callable[[torch.Tensor], torch.Tensor]:
    """As it is usually run, or with each batch norm folded into its convolution, as the example does."""
    cache: dict[str, Any] = {}

    def layer(x: torch.Tensor, conv: str, norm: str, stride: int) -> torch.Tensor:
        weight = weights[conv + ".weight"]
        if conv not in cache:
            gain, shift, mean, variance = (weights[f"{norm}.{part}"] for part in reference.NORM_PARTS)
            scale = gain / (variance + 1e-5).sqrt()
            cache[conv] = (weight * scale.view(-1, 1, 1, 1), shift - mean * scale), (mean, variance, gain, shift)
        if folded:
            return functional.conv2d(x, cache[conv][0][0], cache[conv][0][1], stride, weight.shape[2] // 2)
        return functional.batch_norm(functional.conv2d(x, weight, None, stride, weight.shape[2] // 2), *cache[conv][1])

    def forward(x: torch.Tensor) -> torch.Tensor:
        x = functional.max_pool2d(layer(x, "conv1", "bn1", 2), 3, 2, 1).relu_()
        for name in (f"layer{stage}.{block}." for stage in range(1, 5) for block in range(2)):
            shrinks = name + "downsample.0.weight" in weights
            y = layer(layer(x, name + "conv1", name + "bn1", 1 + shrinks).relu_(), name + "conv2", name + "bn2", 1)
            x = y.add_(layer(x, name + "downsample.0", name + "downsample.1", 2) if shrinks else x).relu_()
        return functional.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])

    return forward


def milliseconds(run: Callable[[], Any], gpu: bool) -> float:
    times: list[float] = []
    while len(times) < 4 or sum(times[1:]) < 0.5:
        start = time.perf_counter()
        run()
        if gpu:
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--seeded", action="store_true", help="random weights, which need no download")
    parser.add_argument("--model", type=Path, help="a folder with model.safetensors")
    parser.add_argument("--batch", type=int, nargs="+", default=[1, 64])
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False
    device = "cuda" if arguments.gpu else "cpu"

    arrays = reference.resnet18_weights(64, 1000) if arguments.seeded else resnet18.load_weights(arguments.model)
    ours = resnet18.ResNet18(arrays, thx.CUDA if arguments.gpu else thx.CPU)
    weights = {name: torch.tensor(array, device=device) for name, array in arrays.items()}
    usual, folded = pytorch_resnet18(weights, False), pytorch_resnet18(weights, True)
    print(f"PyTorch {torch.__version__} on", torch.cuda.get_device_name() if arguments.gpu else "the CPU")
    print("| Batch | Largest difference | THX, ms | PyTorch, ms | PyTorch folded, ms |\n|---|---|---|---|---|")
    for batch in arguments.batch:
        images = torch.randn(batch, 3, 224, 224, device=device)
        runs = [partial(ours, thx.from_dlpack(images)), partial(usual, images), partial(folded, images)]
        difference = (torch.from_dlpack(runs[0]()) - usual(images)).abs().max()
        times = " | ".join(f"{milliseconds(run, arguments.gpu):.2f}" for run in runs)
        print(f"| {batch} | {difference:.1e} | {times} |", flush=True)


if __name__ == "__main__":
    main()
