#!/bin/sh
# Installs what the build needs and this machine lacks: Debian's or Ubuntu's packages and, unless a CUDA Toolkit is found
# or CUDA=0, NVIDIA's toolkit wheels into .toolkit. More packages may be given as arguments.
set -eu
cd "$(dirname "$0")/.."

wanted=
need() { # PACKAGE COMMAND...
    package=$1
    shift
    "$@" >/dev/null 2>&1 || wanted="$wanted $package"
}
need gcc command -v cc
need g++ command -v c++
need pkg-config command -v pkg-config
need check pkg-config --exists check
need libopenblas-dev pkg-config --exists openblas
need libjansson-dev pkg-config --exists jansson
need libzip-dev pkg-config --exists libzip
need libonig-dev pkg-config --exists oniguruma
need python3-venv python3 -c 'import ensurepip'
need locales test -e /usr/share/i18n/locales/de_DE
need cmake command -v cmake
need luajit command -v luajit
need python3-cffi sh -c '"${PYTHON:-python3}" -c "import cffi" || /usr/bin/python3 -c "import cffi"'
for extra in "$@"; do
    need "$extra" sh -c 'dpkg-query -W -f="\${Status}" "$0" | grep -q "ok installed"' "$extra"
done

needs_toolkit=false
is_stale() { # a toolkit of our own that was installed from another list
    [ "${CUDA_HOME:-}" -ef .toolkit/cuda ] && ! cmp -s mk/toolkit.txt .toolkit/toolkit.txt
}
if [ "${CUDA:-1}" != 0 ] && { [ ! -x "${CUDA_HOME:-}/bin/nvcc" ] || is_stale; }; then
    needs_toolkit=true
    need python3-pip python3 -m pip --version
fi

if [ -n "$wanted" ]; then
    if ! command -v apt-get >/dev/null; then
        echo "This system has no apt-get. Please install the equivalents of:$wanted" >&2
        exit 1
    fi
    echo "Installing$wanted"
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo apt-get update -qq
    # shellcheck disable=SC2086 # one word for each package
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $wanted >/dev/null
fi

if $needs_toolkit; then
    echo "Installing the CUDA Toolkit into .toolkit (about 1 GB to download)"
    rm -rf .toolkit
    PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --disable-pip-version-check --no-deps --only-binary :all: \
        --target .toolkit/wheels --requirement mk/toolkit.txt
    (
        # The wheels lack the names under which the linker and nvcc look for libraries.
        cd .toolkit/wheels/nvidia/cu13
        ln -s lib lib64
        for library in lib/lib*.so.*; do
            ln -sf "${library#lib/}" "${library%%.so.*}.so"
        done
    )
    ln -s wheels/nvidia/cu13 .toolkit/cuda
    cp mk/toolkit.txt .toolkit
fi
