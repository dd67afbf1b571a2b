"""Refuses a CUDA kernel that could touch memory before its turn. lib/THC/kernels/common.cuh says why that matters."""

import re
import sys
from pathlib import Path

COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
KERNEL = re.compile(r"__global__[^{;]*?(\w+)\((?:[^{;()]|\([^()]*\))*\)\n\{\n(.*?)^\}", re.DOTALL | re.MULTILINE)
MOVABLE_LOAD = re.compile(r"__restrict__|__ldg")


def faults(path: Path) -> list[str]:
    code = COMMENT.sub("", path.read_text())
    kernels = KERNEL.findall(code)
    found = [f"{name} does not call await_turn" for name, body in kernels if "await_turn();" not in body]
    found += [f"{word} lets a load pass await_turn" for word in MOVABLE_LOAD.findall(code)]
    if len(kernels) != code.count("__global__"):
        found.append("a kernel is not in the usual form")
    return [f"{path}: {fault}" for fault in found]


if __name__ == "__main__":
    sys.exit("\n".join(fault for path in sorted(Path(sys.argv[1]).rglob("*.cu*")) for fault in faults(path)) or 0)
