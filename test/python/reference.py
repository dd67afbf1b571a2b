"""Layers in plain NumPy and double precision, and seeded weights."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Array = np.ndarray[Any, Any]


def windows(x: Array, size: int, stride: int, padding: int, fill: float = 0) -> Array:
    """From [N, C, H, W] to [N, C, rows, columns, size, size]."""
    padded = np.pad(x.astype(float), [(0, 0), (0, 0), (padding, padding), (padding, padding)], constant_values=fill)
    return sliding_window_view(padded, (size, size), axis=(2, 3))[:, :, ::stride, ::stride]  # type: ignore[call-overload,no-any-return,unused-ignore]


def conv(x: Array, weight: Array, stride: int, padding: int) -> Array:
    return np.asarray(
        np.einsum("nchwij,ocij->nohw", windows(x, weight.shape[2], stride, padding), weight, optimize=True)
    )


def batch_norm(x: Array, weight: Array, bias: Array, mean: Array, variance: Array) -> Array:
    return np.moveaxis((np.moveaxis(x, 1, -1) - mean) / np.sqrt(variance + 1e-5) * weight + bias, -1, 1)


def softmax(x: Array) -> Array:
    return np.asarray(np.exp(x) / np.exp(x).sum(axis=1, keepdims=True))


NORM_PARTS = ("weight", "bias", "running_mean", "running_var")


def resnet18_weights(width: int, classes: int) -> dict[str, Array]:
    """The real network has a width of 64."""
    random = np.random.default_rng(0)
    weights = {
        "fc.weight": random.normal(0, 1 / width / 8, (classes, 8 * width)),
        "fc.bias": random.normal(size=classes),
    }

    def add(conv_name: str, norm: str, outputs: int, inputs: int, size: int) -> None:
        weights[conv_name + ".weight"] = random.normal(0, inputs**-0.5 / size, (outputs, inputs, size, size))
        for part, centre in zip(NORM_PARTS, (1, 0, 0, 1), strict=True):
            weights[f"{norm}.{part}"] = random.uniform(centre - 0.3, centre + 0.3, outputs)

    add("conv1", "bn1", width, 3, 7)
    inputs = width
    for index in range(8):
        name, outputs = f"layer{index // 2 + 1}.{index % 2}", width << index // 2
        add(name + ".conv1", name + ".bn1", outputs, inputs, 3)
        add(name + ".conv2", name + ".bn2", outputs, outputs, 3)
        if outputs != inputs:
            add(name + ".downsample.0", name + ".downsample.1", outputs, inputs, 1)
        inputs = outputs
    return {name: array.astype(np.float32) for name, array in weights.items()}


def resnet18(weights: dict[str, Array], x: Array) -> Array:
    def layer(x: Array, conv_name: str, norm: str, stride: int) -> Array:
        weight = weights[conv_name + ".weight"]
        return batch_norm(conv(x, weight, stride, weight.shape[2] // 2), *(weights[f"{norm}.{p}"] for p in NORM_PARTS))

    x = windows(layer(x, "conv1", "bn1", 2).clip(0), 3, 2, 1).max(axis=(4, 5))
    for name in (f"layer{stage}.{block}." for stage in range(1, 5) for block in range(2)):
        shrinks = name + "downsample.0.weight" in weights
        y = layer(layer(x, name + "conv1", name + "bn1", 1 + shrinks).clip(0), name + "conv2", name + "bn2", 1)
        x = (y + (layer(x, name + "downsample.0", name + "downsample.1", 2) if shrinks else x)).clip(0)
    return np.asarray(x.mean(axis=(2, 3)) @ weights["fc.weight"].T + weights["fc.bias"])
