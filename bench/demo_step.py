"""The training step of examples/demo.c in eager PyTorch, for comparing characters a second: demo_step.py FILE"""

import importlib
import sys
import time
from pathlib import Path
from typing import Any

torch: Any = importlib.import_module("torch")
CONTEXT, EMBEDDING, HIDDEN, BATCH, WARM_UP, STEPS = 12, 24, 384, 256, 100, 1000


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    kinds, text = torch.tensor(list(Path(sys.argv[1]).read_bytes())).unique(return_inverse=True)
    windows = text.to(device).unfold(0, CONTEXT + 1, 1)
    nn = torch.nn
    layers = [nn.Embedding(len(kinds), EMBEDDING), nn.Flatten(), nn.Linear(CONTEXT * EMBEDDING, HIDDEN), nn.ReLU()]
    model = nn.Sequential(*layers, nn.Linear(HIDDEN, len(kinds))).to(device)
    optimiser = torch.optim.Adam(model.parameters(), 0.004, fused=True)

    def train(steps: int) -> float:
        for _ in range(steps):
            batch = windows[torch.randint(len(windows), (BATCH,), device=device)]
            loss = nn.functional.cross_entropy(model(batch[:, :CONTEXT]), batch[:, CONTEXT])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        return float(loss.item())

    train(WARM_UP)
    began = time.perf_counter()
    loss = train(STEPS)
    print(
        f"PyTorch on {device}: loss {loss:.3f}, {STEPS * BATCH / (time.perf_counter() - began):.0f} characters a second"
    )


if __name__ == "__main__":
    main()
