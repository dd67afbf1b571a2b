"""Refuses an include that points to a higher layer, and a circle among the files of a folder.

A file and its header count as one. It depends on what it includes, and on the files of its folder whose functions it
calls, so a header that declares the functions of many files hides nothing.
"""

import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# From the bottom up. A folder that is not listed belongs to the nearest one around it that is.
LAYERS = """
    core/base core/formulas core/ops core/linalg
    TH/kernels TH TH/files TH/group TH/generic
    THC/runtime THC/libraries THC/kernels THC/generic flavour
    THX/tensor THX/call THX/ops THX/training THX/programs THX/formats
    THNN THNN/layers THNN/generic
""".split()

INCLUDE = re.compile(r'^#\s*(?:include|define \w*GENERIC_FILE) "([^"]+)"', re.MULTILINE)
DEFINITION = re.compile(r"^(?!(?:\w+ )*(?:static|TH_INLINE))\w[^;{}()#]*?\b(\w+)\([^;{}]*\)\n\{", re.MULTILINE)
METHOD = re.compile(r"^ +__device__ [^;{}()]*?\b(\w+)\(", re.MULTILINE)
LAUNCH_BOUNDS = re.compile(r"\b(?:__launch_bounds__|THC_LAUNCH_BOUNDS)\((?:[^()]|\([^()]*\))*\)")
COMMENT_OR_STRING = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"', re.DOTALL)


def layer_of(path: Path) -> int:
    for folder in path.parents:
        if str(folder) in LAYERS:
            return LAYERS.index(str(folder))
    sys.exit(f"{path} is in no layer of {__file__}")


def faults(root: Path) -> list[str]:
    texts = {path.relative_to(root): path.read_text() for path in sorted(root.rglob("*.*"))}
    code = {path: COMMENT_OR_STRING.sub("", text) for path, text in texts.items() if path.suffix in (".c", ".cu")}
    code = {path: LAUNCH_BOUNDS.sub("", text) for path, text in code.items()}
    homes = {(path.parent, name): path for path, text in code.items() for name in DEFINITION.findall(text)}
    found = []
    needs: dict[Path, set[Path]] = {}
    for path, text in texts.items():
        included = [Path(name) for name in INCLUDE.findall(text) if Path(name) in texts]
        found += [
            f"{path} includes {other}, which is above it" for other in included if layer_of(other) > layer_of(path)
        ]
        words = re.findall(r"(?<![.>])\b(\w+)\(", code.get(path, "")) if "generic" not in path.parts else []
        foreign = set(words).difference(*(own.findall(code.get(path, "")) for own in (DEFINITION, METHOD)))
        called = [homes[path.parent, word] for word in foreign if (path.parent, word) in homes]
        others = {other.with_suffix("") for other in included + called if layer_of(other) == layer_of(path)}
        needs.setdefault(path.with_suffix(""), set()).update(others - {path.with_suffix("")})
    while True:
        try:
            TopologicalSorter({file: sorted(others) for file, others in needs.items()}).prepare()
            return found
        except CycleError as error:
            circle = error.args[1][::-1]
            found.append("a circle: " + " -> ".join(map(str, circle)))
            needs[circle[0]].remove(circle[1])


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or 0)
