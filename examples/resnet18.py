"""Classifies an image with a pretrained ResNet-18, computed through THX alone.

pip install numpy pillow safetensors huggingface_hub
python3 examples/resnet18.py [--gpu] [--model FOLDER] IMAGE
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import thx
from thx import Tensor, op, view

HUB_MODEL = "timm/resnet18.a1_in1k"


class ResNet18:
    """`weights` are arrays under the names that timm and torchvision give them."""

    def __init__(self, weights: dict[str, Any], device: int) -> None:
        self.weights = {name: op("to", thx.from_dlpack(array), thx.FLOAT, device) for name, array in weights.items()}
        self.biases: dict[str, Tensor] = {}
        for name in weights:
            if name.endswith(".running_var"):
                self.fold_batch_norm(name.removesuffix(".running_var"))

    def fold_batch_norm(self, norm: str) -> None:
        """A trained batch norm only scales and shifts, which the convolution before it can do."""
        conv = norm.replace("bn", "conv").replace("downsample.1", "downsample.0")
        gain, shift, mean, variance = (
            self.weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = op("mul", gain, op("rsqrt", op("add_scalar", variance, 1e-5)))
        self.weights[conv + ".weight"] = op("mul", self.weights[conv + ".weight"], view("view", scale, [-1, 1, 1, 1]))
        self.biases[conv] = op("sub", shift, op("mul", mean, scale))

    def conv(self, name: str, x: Tensor, stride: int, padding: int) -> Tensor:
        weight = self.weights[name + ".weight"]
        return op("conv2d", x, weight, self.biases[name], [stride] * 2, [padding] * 2, [1, 1], 1)

    def block(self, name: str, x: Tensor, stride: int) -> Tensor:
        y = self.conv(name + ".conv2", op("relu", self.conv(name + ".conv1", x, stride, 1)), 1, 1)
        shortcut = x if stride == 1 else self.conv(name + ".downsample.0", x, stride, 0)
        return op("relu", op("add", y, shortcut))

    def __call__(self, images: Tensor) -> Tensor:
        """From [N, 3, H, W] to [N, classes] logits."""
        x = op("relu", op("max_pool2d", self.conv("conv1", images, 2, 3), [3, 3], [2, 2], [1, 1], [1, 1], False))
        for stage in range(1, 5):
            x = self.block(f"layer{stage}.0", x, 1 if stage == 1 else 2)
            x = self.block(f"layer{stage}.1", x, 1)
        features = op("mean", x, [2, 3], False, thx.AUTO)
        return op("linear", features, self.weights["fc.weight"], self.weights["fc.bias"])


def load_weights(folder: Path | None) -> dict[str, Any]:
    from safetensors.numpy import load_file

    if folder:
        return dict(load_file(folder / "model.safetensors"))
    from huggingface_hub import hf_hub_download

    return dict(load_file(hf_hub_download(HUB_MODEL, "model.safetensors")))


def load_image(path: Path, device: int) -> Tensor:
    """The central 95% of the largest square, at 224 x 224, normalised as in training."""
    from PIL import Image, ImageOps

    with Image.open(path) as file:
        square = ImageOps.fit(file.convert("RGB"), (224, 224), Image.Resampling.BICUBIC, bleed=0.025)
    pixels, mean, std = (
        op("to", thx.from_dlpack(np.array(values)), thx.FLOAT, device)
        for values in (square, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    )
    normalised = op("div", op("sub", op("div_scalar", pixels, 255.0), mean), std)
    return view("unsqueeze", view("permute", normalised, [2, 0, 1]), 0)


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints an image's five likeliest ImageNet classes, by number.")
    parser.add_argument("image", type=Path)
    parser.add_argument("--model", type=Path, help=f"a folder with model.safetensors (default: download {HUB_MODEL})")
    parser.add_argument("--gpu", action="store_true")
    arguments = parser.parse_args()
    device = thx.CUDA if arguments.gpu else thx.CPU

    try:
        image = load_image(arguments.image, device)
        logits = ResNet18(load_weights(arguments.model), device)(image)
    except KeyError as error:
        parser.exit(1, f"{parser.prog}: the model is not a ResNet-18: it has no {error}\n")
    except (OSError, RuntimeError) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")
    chances = np.from_dlpack(op("to", op("softmax", logits, 1, thx.AUTO), thx.AUTO, thx.CPU))[0]
    for index in np.argsort(-chances)[:5]:
        print(f"class {index:3}  {chances[index]:6.1%}")


if __name__ == "__main__":
    main()
