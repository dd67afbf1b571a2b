"""The ResNet-18 example, with seeded weights."""

import importlib.util
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import reference
import resnet18
import thx

WEIGHTS = reference.resnet18_weights(width=8, classes=10)


class ResNet18(unittest.TestCase):
    def test_the_logits_match_numpy_and_repeat(self) -> None:
        images = np.random.default_rng(1).normal(size=(2, 3, 64, 75))
        for device in [thx.CPU, thx.CUDA][: 1 + (os.environ.get("HAS_THC") == "1")]:
            batch = thx.op("to", thx.from_dlpack(images), thx.FLOAT, device)
            runs = [resnet18.ResNet18(WEIGHTS, device)(batch) for _ in range(2)]
            got, again = (np.from_dlpack(thx.op("to", logits, thx.AUTO, thx.CPU)) for logits in runs)
            self.assertEqual(got.tobytes(), again.tobytes())
            np.testing.assert_allclose(got, reference.resnet18(WEIGHTS, images), atol=1e-4, rtol=0)

    @unittest.skipUnless(all(map(importlib.util.find_spec, ["PIL", "safetensors"])), "needs Pillow and safetensors")
    def test_the_program_classifies_an_image_with_a_model_in_a_folder(self) -> None:
        from PIL import Image
        from safetensors.numpy import save_file

        colour = (np.array([255, 51, 0]) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        chances = reference.softmax(reference.resnet18(WEIGHTS, np.tile(colour[:, None, None], (1, 1, 224, 224))))[0]
        with tempfile.TemporaryDirectory() as folder:
            save_file(WEIGHTS, Path(folder, "model.safetensors"))
            Image.new("RGB", (300, 200), (255, 51, 0)).save(Path(folder, "red.png"))
            command = [sys.executable, resnet18.__file__, "--model", folder, f"{folder}/red.png"]
            first_line = subprocess.check_output(command, text=True).splitlines()[0]
        self.assertEqual(first_line.split(), ["class", str(chances.argmax()), f"{chances.max():.1%}"])
