"""Times whole models, with random weights, in pt2run and in PyTorch: `make bench-models`.

Each is exported with a free batch and length. A time is the median of warm runs, and the start is from the beginning of
a process to its first result, with the file in the page cache. torch.compile is timed only on a GPU.
"""

import argparse
import itertools
import json
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers as hf
from chart import chart
from safetensors.torch import load_file, save_file
from torch import Tensor

Inputs = dict[str, Tensor]
Draw = Callable[[int, int], Inputs]


def text(batch: int, length: int) -> Inputs:
    return {"input_ids": torch.randint(1000, (batch, length))}


def masked_text(batch: int, length: int) -> Inputs:
    return text(batch, length) | {"attention_mask": torch.ones(batch, length, dtype=torch.long)}


def images(batch: int, length: int) -> Inputs:
    return {"pixel_values": torch.randn(batch, 3, 224, 224)}


def speech(batch: int, length: int) -> Inputs:
    return {"input_features": torch.randn(batch, 80, 3000), "decoder_input_ids": text(batch, length)["input_ids"]}


SMALL_LLAMA = {"hidden_size": 576, "intermediate_size": 1536, "num_attention_heads": 9, "num_key_value_heads": 3}
# The class, the settings of its configuration, and the inputs.
MODELS: dict[str, tuple[str, dict[str, Any], Draw]] = {
    "MiniLM-L6": ("BertModel", {"hidden_size": 384, "intermediate_size": 1536, "num_hidden_layers": 6}, masked_text),
    "GPT-2": ("GPT2LMHeadModel", {}, text),
    "SmolLM2-135M": (
        "LlamaForCausalLM",
        SMALL_LLAMA | {"num_hidden_layers": 30, "vocab_size": 49152, "tie_word_embeddings": True},
        text,
    ),
    "ViT-B": ("ViTForImageClassification", {"num_labels": 1000}, images),
    "ResNet-50": ("ResNetForImageClassification", {"num_labels": 1000}, images),
    "Whisper-tiny": ("WhisperForConditionalGeneration", {}, speech),
}
COLUMNS = (
    "model",
    "batch",
    "pt2run ms",
    "plain ms",
    "start s",
    "eager ms",
    "compiled ms",
    "compile s",
    "speed-up",
    "error",
)


def seconds_for(work: Callable[[], object], runs: int = 1) -> float:
    began = time.perf_counter()
    for _ in range(runs):
        work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return (time.perf_counter() - began) / runs


def warm_milliseconds(work: Callable[[], object]) -> float:
    """As pt2run measures."""
    seconds_for(work, 3)
    runs = 1 + int(0.1 / seconds_for(work))
    return 1e3 * statistics.median(seconds_for(work, runs) for _ in range(5))


def measure(name: str, batch: int, folder: Path, options: argparse.Namespace) -> dict[str, float]:
    kind, settings, draw = MODELS[name]
    dtype, on_gpu = getattr(torch, options.type), options.device != "cpu"
    model = getattr(hf, kind)(getattr(hf, kind).config_class(**settings, use_cache=False)).to(dtype).eval()
    example, inputs = (
        {key: x.to(dtype) if x.is_floating_point() else x for key, x in draw(*sizes).items()}
        for sizes in ((2, 16), (batch, options.length))
    )
    free = {key: dict.fromkeys(range(2 - x.is_floating_point()), torch.export.Dim.AUTO) for key, x in example.items()}
    files = [str(folder / part) for part in ("model.pt2", "inputs", "outputs")]
    torch.export.save(torch.export.export(model, (), example, dynamic_shapes=free), files[0])
    save_file(inputs, files[1])

    def pt2run(*words: str) -> str:
        return subprocess.check_output([options.pt2run, *files, "--device", options.device, *words], text=True)

    row = {"start s": seconds_for(pt2run), "plain ms": json.loads(pt2run("--time", "--passes", "none"))["ms"]}
    row["pt2run ms"] = json.loads(pt2run("--time"))["ms"]
    place = f"cuda:{options.device}" if on_gpu else "cpu"
    model, inputs = model.to(place), {key: x.to(place) for key, x in inputs.items()}
    ours, theirs = load_file(files[2])["0"].double(), model(**inputs)[0].cpu().double()
    row["error"] = ((ours - theirs).abs().max() / theirs.abs().max()).item()
    row["eager ms"] = best = warm_milliseconds(lambda: model(**inputs))
    if on_gpu:
        torch.compiler.reset()
        compiled = torch.compile(model, mode="reduce-overhead")

        def step() -> object:
            torch.compiler.cudagraph_mark_step_begin()
            return compiled(**inputs)

        row["compile s"] = seconds_for(step)
        row["compiled ms"] = warm_milliseconds(step)
        best = min(best, row["compiled ms"])
    return row | {"speed-up": best / row["pt2run ms"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pt2run")
    parser.add_argument("only", nargs="?", default="", help="a regex for the models' names")
    parser.add_argument("--device", default="cpu", help="cpu, or the number of a GPU")
    parser.add_argument("--type", choices=["float32", "bfloat16", "float16"], help="bfloat16 on a GPU, else float32")
    parser.add_argument("--batch", type=int, nargs="+", help="1 and 32 on a GPU, else 1 and 8")
    parser.add_argument("--length", type=int, default=128)
    parser.add_argument("--chart", type=Path, help="an SVG file for the speed-ups")
    options = parser.parse_args()
    on_gpu = options.device != "cpu"
    options.type = options.type or ("bfloat16" if on_gpu else "float32")
    names = [name for name in MODELS if re.search(options.only, name, re.IGNORECASE)]
    if not names:
        parser.error(f"the models are {', '.join(MODELS)}")
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
    print("".join(f"{column:>13}" for column in COLUMNS))
    ratios = {}
    for name, batch in itertools.product(names, options.batch or [1, 32 if on_gpu else 8]):
        with tempfile.TemporaryDirectory() as folder, torch.no_grad():
            row = measure(name, batch, Path(folder), options) | {"batch": batch}
        cells = [name, *(f"{row[column]:.4g}" if column in row else "-" for column in COLUMNS[1:])]
        print("".join(f"{cell:>13}" for cell in cells), flush=True)
        ratios[f"{name}, batch {batch}"] = row["speed-up"]
    mean, worst = statistics.geometric_mean(ratios.values()), min(ratios.values())
    print(f"The speed-ups over the faster PyTorch have a geometric mean of {mean:.2f}; the least is {worst:.2f}.")
    if options.chart:
        place = torch.cuda.get_device_name() if on_gpu else "the CPU"
        options.chart.write_text(chart(f"Speed-up over the faster of eager and compiled PyTorch on {place}", ratios))


if __name__ == "__main__":
    main()
