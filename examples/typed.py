"""Calls the per-type functions from Python through cffi, and turns their errors into exceptions.

Usage: LD_LIBRARY_PATH=build/lib python3 examples/typed.py build/share/rekindle/rekindle.cdef
"""

import sys
from pathlib import Path
from typing import Any

import cffi

ffi = cffi.FFI()
ffi.cdef(Path(sys.argv[1]).read_text())
TH: Any = ffi.dlopen("libTH.so")
TH.THSetErrorMode(TH.TH_ERRORS_RETURN)


def call(name: str, *arguments: object) -> Any:
    result = getattr(TH, name)(*arguments)
    if TH.THLastStatus() != TH.TH_OK:
        message = ffi.string(TH.THLastError())
        TH.THClearError()
        raise RuntimeError(message)
    return result


tensor = ffi.gc(call("THDoubleTensor_newWithSize1d", 5), TH.THDoubleTensor_free)
call("THDoubleTensor_data", tensor)[0:5] = [2.5, 9, -1, 7, 4]
print("median:", call("THDoubleTensor_medianall", tensor))

try:
    call("THDoubleTensor_get1d", tensor, 5)
except RuntimeError:
    print("there is no element 5")
