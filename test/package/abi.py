"""Records the libraries' binary interface, or checks that nothing recorded is gone or changed. Additions pass."""

import argparse
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cffi

TYPE_IN_NAME = re.compile(r"(?<=TH)(?:Cuda)?(Byte|Char|Short|Int|Long|Half|Float|Double|BFloat16)(?=[A-Z])")
ELEMENTS = {"Byte": "uint8_t", "Char": "int8_t", "Short": "int16_t", "Int": "int32_t", "Long": "int64_t",
            "Float": "float", "Double": "double"}  # fmt: skip
CUDA_NAME = re.compile(r"THC(?!har)")


def exports(library: Path) -> list[str]:
    listing = subprocess.run(["nm", "-DP", "--defined-only", library], check=True, capture_output=True, text=True)
    return [line.split()[0] for line in listing.stdout.splitlines()]


def functions(ffi: Any, library: Path) -> Iterator[str]:
    """Every export, with its prototype if the headers declare one."""
    loaded = ffi.dlopen(str(library.resolve()))
    declared = set(dir(loaded))
    for name in exports(library):
        try:
            prototype = ffi.typeof(ffi.addressof(loaded, name)).cname if name in declared else "undeclared"
        except NotImplementedError:  # cffi gives no address for these
            prototype = "constant"
        yield f"{library.stem} {name} {prototype.replace('(*)', '', 1)}"


def spelling(ctype: Any) -> str:
    """Without the number that cffi gives an anonymous type, which depends on how many came before it."""
    return re.sub(r" \$\d+", "", ctype.cname)


def layouts(ffi: Any) -> Iterator[str]:
    for name in ffi.list_types()[0]:
        ctype = ffi.typeof(name)
        owner = "libTHC" if CUDA_NAME.match(name) else "libTH"
        if not name.startswith("TH"):
            continue
        if ctype.kind in ("struct", "union") and ctype.fields:
            yield f"{owner} {name} size {ffi.sizeof(ctype)}"
            yield from (f"{owner} {name}.{field} at {at.offset} {spelling(at.type)}" for field, at in ctype.fields)
        elif ctype.kind == "enum":
            yield from (f"{owner} {name}.{label} is {value}" for label, value in ctype.relements.items())


def folded(fact: str) -> tuple[str, str]:
    """A fact with its scalar type left out, and that type. This makes the baseline several times shorter."""
    match = TYPE_IN_NAME.search(fact.split()[1])
    if not match:
        return fact, "-"
    name = match[1]
    fact = re.sub(rf"(TH|THCuda){name}(?=[A-Z])", r"\1{T}", fact)
    return (re.sub(rf"\b{ELEMENTS[name]}\b", "{real}", fact) if name in ELEMENTS else fact), name


def interface(build: Path) -> set[tuple[str, str]]:
    ffi = cffi.FFI()
    ffi.cdef((build / "share/rekindle/rekindle.cdef").read_text())
    facts = [fact for library in sorted(build.glob("lib/libTH*.so")) for fact in functions(ffi, library)]
    return {folded(fact.replace("struct ", "")) for fact in (*facts, *layouts(ffi))}


def facts_of(line: str) -> set[tuple[str, str]]:
    fact, names = line.split("\t")
    return {(fact, name) for name in names.split()}


def record(build: Path, baseline: Path) -> None:
    """A line that still holds stays as it is, so that a compatible change only adds lines."""
    present = interface(build)
    kept = [line for line in baseline.read_text().splitlines() if facts_of(line) <= present]
    types = defaultdict(list)
    for fact, name in sorted(present.difference(*map(facts_of, kept))):
        types[fact].append(name)
    lines = kept + [f"{fact}\t{' '.join(names)}" for fact, names in types.items()]
    baseline.write_text("".join(f"{line}\n" for line in sorted(lines, key=lambda line: line.split("\t"))))


def check(build: Path, baseline: Path) -> None:
    built = {library.stem for library in build.glob("lib/libTH*.so")}
    promised = {
        fact for line in baseline.read_text().splitlines() if line.split()[0] in built for fact in facts_of(line)
    }
    present = interface(build)
    for fact, name in sorted(promised - present):
        print(f"gone or changed: {fact.replace('{T}', name).replace('{real}', ELEMENTS.get(name, ''))}")
    if promised - present:
        sys.exit("abi: restore these, or raise TH_VERSION_MAJOR and run `make abi-baseline`")
    print(f"abi: {len(promised)} facts hold; {len(present - promised)} are new, which `make abi-baseline` records")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["check", "record"])
    parser.add_argument("build", type=Path)
    parser.add_argument("baseline", type=Path)
    options = parser.parse_args()
    (check if options.action == "check" else record)(options.build, options.baseline)
