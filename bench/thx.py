"""libTHX through ctypes: `thx.mul(result, a, b)` calls THX_mul, and raises if that fails."""

import ctypes as c
from collections.abc import Callable
from pathlib import Path

Handle = c.c_void_p
CPU = -1
TYPES = {"bool": 1, "uint8": 2, "int8": 3, "int16": 4, "int32": 5, "int64": 6}
TYPES |= {"float16": 7, "float32": 8, "float64": 9, "bfloat16": 13}


def marshal(value: object) -> list[object]:
    """A list becomes an array and its count; a tuple only the array."""
    if isinstance(value, (list, tuple)):
        item = Handle if value and isinstance(value[0], Handle) else c.c_int64
        return [(item * len(value))(*value), *[len(value)] * isinstance(value, list)]
    if isinstance(value, float):
        return [c.c_double(value)]
    return [c.c_int64(value) if isinstance(value, int) else value]


class Thx:
    def __init__(self, build: str) -> None:
        self.c = c.CDLL(str(Path(build, "lib/libTHX.so").resolve()))
        self.c.THLastError.restype = c.c_char_p
        self.c.THXTensor_new.restype = Handle
        self.c.THXTensor_numel.restype = c.c_int64
        self.device: int = 0 if self.c.THXGetNumGPUs() else CPU
        self.handles: list[Handle] = []

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.c, name)(*[item for argument in arguments for item in marshal(argument)]):
            raise RuntimeError(self.c.THLastError().decode())

    def __getattr__(self, op: str) -> Callable[..., None]:
        return lambda *arguments: self.call(f"THX_{op}", *arguments)

    def fresh(self) -> Handle:
        self.handles.append(Handle(self.c.THXTensor_new()))
        return self.handles[-1]

    def construct(self, name: str, *arguments: object) -> Handle:
        self.handles.append(Handle())
        self.call(name, c.byref(self.handles[-1]), *arguments)
        return self.handles[-1]

    def bytes_of(self, tensor: Handle) -> int:
        return int(self.c.THXTensor_numel(tensor) * self.c.THXType_size(self.c.THXTensor_type(tensor)))

    def free_all(self) -> None:
        while self.handles:
            self.c.THXTensor_free(self.handles.pop())
