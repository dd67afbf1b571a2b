"""Times a training step of ResNet-50 from its exported file, recorded as one program.

The weights are Float and the arithmetic BFloat16, and the optimiser is SGD with momentum. PyTorch only exports.
"""

import argparse
import ctypes as c
import json
import statistics
import tempfile
import time
from pathlib import Path

from thx import TYPES, Handle, Thx

CLASSES, SIDE, AUTO, MEAN = 1000, 224, 0, 1


def export(path: Path) -> None:
    import torch
    import transformers as hf

    model = hf.ResNetForImageClassification(hf.ResNetConfig(num_labels=CLASSES)).train()
    free = {"pixel_values": {0: torch.export.Dim.AUTO}}
    example = {"pixel_values": torch.randn(2, 3, SIDE, SIDE)}
    torch.export.save(torch.export.export(model, (), example, dynamic_shapes=free), path)


class Training:
    def __init__(self, thx: Thx, path: Path, batch: int) -> None:
        self.thx, self.model, self.optimizer, self.step = thx, Handle(), Handle(), Handle()
        thx.c.THXProgram_weight.restype, thx.c.THXProgram_weightName.restype = Handle, c.c_char_p
        thx.c.THXProgram_isParameter.restype = c.c_bool
        thx.call("THXProgram_load", c.byref(self.model), bytes(path), thx.device)
        thx.call("THXOptimizer_newSGD", c.byref(self.optimizer), 1e-3, 0.9, 0.0, False, thx.device)
        index = 0
        while name := thx.c.THXProgram_weightName(self.model, index):
            if thx.c.THXProgram_isParameter(self.model, index):
                weight = Handle(thx.c.THXProgram_weight(self.model, index))
                thx.call("THXOptimizer_add", self.optimizer, name, weight, 0.0, 1.0)
            index += 1
        self.images, self.labels, self.loss = thx.fresh(), thx.fresh(), thx.fresh()
        thx.randn(self.images, [batch, 3, SIDE, SIDE], TYPES["float32"], thx.device)
        thx.randint(self.labels, 0, CLASSES, [batch], TYPES["int64"], thx.device)
        self.record()

    def record(self) -> None:
        thx, logits = self.thx, self.thx.fresh()
        loss = thx.fresh()
        thx.call("THXProgram_beginRecording", None, [self.images, self.labels])
        thx.call("THXSetAutocast", TYPES["bfloat16"])
        thx.call("THXProgram_run", self.model, [logits], None, [self.images])
        thx.cross_entropy(loss, logits, self.labels, MEAN, -100)
        thx.call("THXSetAutocast", AUTO)
        thx.call("THXOptimizer_backward", self.optimizer, loss)
        thx.call("THXOptimizer_step", self.optimizer)
        thx.call("THXOptimizer_clearGrads", self.optimizer)
        thx.call("THXProgram_endRecording", c.byref(self.step), None, [loss])

    def run(self, steps: int) -> tuple[float, float]:
        """The milliseconds for each, and the last loss."""
        began, loss = time.perf_counter(), c.c_double()
        for _ in range(steps):
            self.thx.call("THXProgram_run", self.step, [self.loss], None, [self.images, self.labels])
        self.thx.call("THXTensor_item", c.byref(loss), self.loss)
        return 1e3 * (time.perf_counter() - began) / steps, loss.value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", default="build")
    parser.add_argument("--model", type=Path, help="the exported file, which is made if it does not exist")
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--steps", type=int, default=8, help="in each of five timings")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = options.model or Path(folder, "resnet50.pt2")
        if not path.exists():
            export(path)
        began = time.perf_counter()
        training = Training(Thx(options.build), path, options.batch)
        first_loss = training.run(1)[1]
        training.run(2)
        warm_up = time.perf_counter() - began
        times, losses = zip(*(training.run(options.steps) for _ in range(5)), strict=True)
    row = {"workload": f"ResNet-50 training, batch {options.batch}", "ms": round(statistics.median(times), 3)}
    print(json.dumps(row | {"warm_up_s": round(warm_up, 1), "loss": [round(first_loss, 3), round(losses[-1], 3)]}))


if __name__ == "__main__":
    main()
