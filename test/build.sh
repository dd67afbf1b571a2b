#!/bin/bash
# Tests the build itself: what is rebuilt when, which toolchains are refused, and mk/layers.py. Usage: make test-build
set -u
unset MAKEFLAGS MAKELEVEL CFLAGS WERROR
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
passed=0 failed=0
expect() { # WHAT PATTERN GOT
    # shellcheck disable=SC2053 # it is a pattern
    if [[ $3 == $2 ]]; then passed=$((passed + 1)); else failed=$((failed + 1)) && echo "build: $1 gave '$3', not '$2'"; fi
}

# One object of the library, which takes CFLAGS and the BLAS flags; of a tool, which takes CFLAGS; and of the tests.
library=lib/TH/version.c tool=tools/t7dump/main.c test=TH/test/support/files.c
rebuilds() { # SOURCES [OPTION...]
    local objects=("$scratch"/obj/{$library,$tool,$test}.o)
    expect "make ${*:2}" "$1" "$(make -j1 BUILD="$scratch" CUDA=0 BLAS_LIBS=-lblas "${@:2}" "${objects[@]}" 2>&1 |
        sed '/is up to date/d; s/^  compile //' | paste -sd' ')"
}
quoted="-O0 -D'name(...)=\"a b\"'"
rebuilds "$library $tool $test"
rebuilds ""
rebuilds "" LDFLAGS=-s CUDA_ARCH=80
rebuilds "$library $tool" CFLAGS="$quoted"
rebuilds "" CFLAGS="$quoted"
rebuilds "$library $tool" CFLAGS=-O0
rebuilds "$library" CFLAGS=-O0 BLAS_LIBS=
rebuilds "$library $tool $test" CFLAGS=-O0 BLAS_LIBS= WERROR=1
rebuilds "$tool" CFLAGS=-O0 BLAS_LIBS= WERROR=1 --what-if=tools/t7dump/t7dump.h

with_gcc() { # MAJOR
    make environment BUILD="$scratch" CUDA=0 CC="cc -w -U__clang__ -U__GNUC__ -D__GNUC__=$1" 2>&1
}
with_cusolver() { # VERSION
    mkdir -p "$scratch/cuda/include" && echo "#define CUSOLVER_VERSION $1" >"$scratch/cuda/include/cusolver_common.h"
    make environment BUILD="$scratch" CUDA=1 CUDA_HOME="$scratch/cuda" 2>&1
}
expect "GCC 10" '*needs GCC 11*' "$(with_gcc 10)"
expect "GCC 11" 'export *' "$(with_gcc 11)"
expect "CUDA 12.6.1" '*needs CUDA 12.6.2*' "$(with_cusolver 11604)"
expect "CUDA 12.6.2" 'export *' "$(with_cusolver 11701)"

layers_of() { # FILE CONTENTS...
    rm -rf "$scratch/lib" && mkdir -p "$scratch"/lib/core/{base,ops}
    while [ $# -gt 0 ]; do printf '%b\n' "$2" >"$scratch/lib/$1" && shift 2; done
    "${PYTHON:-python3}" mk/layers.py "$scratch/lib" 2>&1
    echo "status $?"
}
expect "a downward include" 'status 0' "$(layers_of core/base/a.h '' core/ops/b.h '#include "core/base/a.h"')"
expect "an upward include" '*core/base/a.h includes core/ops/b.h, which is above it*status 1' \
    "$(layers_of core/base/a.h '#include "core/ops/b.h"' core/ops/b.h '')"
expect "a circle of includes" 'a circle: *status 1' \
    "$(layers_of core/ops/a.h '' core/ops/a.c '#include "core/ops/b.h"' core/ops/b.h '#include "core/ops/a.h"')"
expect "a circle of calls" 'a circle: *status 1' \
    "$(layers_of core/ops/a.c 'void a(void)\n{\n    b();\n}' core/ops/b.c 'void b(void)\n{\n    a();\n}')"
expect "a method named as another file's function" 'status 0' \
    "$(layers_of core/ops/a.c 'void a(void)\n{\n    b();\n}' core/ops/b.cu 'struct S {\n    __device__ void a() {}\n};\nvoid b(void)\n{\n}')"

echo "build: $passed passed, $failed failed, 0 skipped"
[ $failed = 0 ]
