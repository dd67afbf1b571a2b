"""THX shares memory with NumPy, and with PyTorch where that is installed."""

import ctypes
import importlib.util
import unittest
import weakref
from typing import Any

import numpy as np
import thx

TYPES = ["uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]


class NumPy(unittest.TestCase):
    def test_our_writes_reach_a_strided_array_of_any_type(self) -> None:
        for dtype in TYPES:
            array = np.zeros((2, 4), dtype)
            thx.call("THX_fill", thx.from_dlpack(array.T[1::2]), 7.0)
            self.assertEqual(array.tolist(), [[0, 7, 0, 7]] * 2)
            self.assertEqual(np.from_dlpack(thx.from_dlpack(array)).dtype, dtype)

    def test_an_array_sees_our_writes_and_outlives_the_tensor(self) -> None:
        tensor = thx.op("zeros", [2, 3], thx.INT, thx.CPU)
        array = np.from_dlpack(thx.view("transpose", tensor, 0, 1))
        thx.call("THX_fill", thx.view("select", tensor, 0, 1), 5.0)
        del tensor
        self.assertEqual(array.tolist(), [[0, 5]] * 3)

    def test_a_tensor_sees_an_arrays_writes_and_keeps_it_alive(self) -> None:
        array = np.zeros(3)
        tensor, alive = thx.from_dlpack(array), weakref.ref(array)
        array[1] = 2
        del array
        self.assertEqual(np.from_dlpack(thx.op("add_scalar", tensor, 1.0)).tolist(), [1, 3, 1])
        unused_capsule = tensor.__dlpack__()
        del tensor
        self.assertIsNotNone(alive())
        del unused_capsule
        self.assertIsNone(alive())

    def test_what_a_tensor_cannot_be_is_refused(self) -> None:
        with self.assertRaisesRegex(RuntimeError, "negative"):
            thx.from_dlpack(np.zeros(3)[::-1])
        with self.assertRaisesRegex(RuntimeError, "no type matches"):
            thx.from_dlpack(np.zeros(3, np.uint32))


@unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
class PyTorch(unittest.TestCase):
    def setUp(self) -> None:
        self.torch: Any = importlib.import_module("torch")
        self.on_gpu = self.torch.cuda.is_available() and thx.lib.THXGetNumGPUs() > 0

    def test_writes_show_on_both_sides_and_either_may_go_first(self) -> None:
        for name, device in [("cpu", thx.CPU), ("cuda", thx.CUDA)][: 1 + self.on_gpu]:
            theirs = self.torch.zeros(2, 3, dtype=self.torch.bool, device=name)
            ours = thx.from_dlpack(theirs.t()[1])
            thx.call("THX_fill", ours, 1.0)
            self.assertEqual(theirs.tolist(), [[False, True, False]] * 2)
            del theirs
            self.assertEqual(self.torch.from_dlpack(ours).tolist(), [True, True])

            ours = thx.op("zeros", [3], thx.HALF, device)
            theirs = self.torch.from_dlpack(ours)
            theirs[1] = 2
            thx.call("THX_add_scalar", ours, ours, 1.0)
            del ours
            self.assertEqual((theirs.device.type, theirs.tolist()), (name, [1, 3, 1]))

    def test_each_side_waits_for_the_others_stream(self) -> None:
        if not self.on_gpu:
            self.skipTest("no GPU")
        stream, steps = ctypes.c_void_p(), 100
        thx.call("THXStream_new", ctypes.byref(stream), thx.CUDA)
        thx.call("THXSetStream", thx.CUDA, stream)
        self.addCleanup(thx.lib.THXStream_free, stream)
        self.addCleanup(thx.call, "THXSetStream", thx.CUDA, None)
        with self.torch.cuda.stream(self.torch.cuda.Stream()):
            for _ in range(2):  # the first pass loads kernels, which waits for the device by itself
                theirs = self.torch.zeros(1 << 27, device="cuda")
                for _ in range(steps):
                    theirs += 1
                ours = thx.from_dlpack(theirs)
                copy = thx.op("clone", ours)
                for _ in range(steps):
                    thx.call("THX_add_scalar", copy, copy, 1.0)
                self.assertEqual(self.torch.from_dlpack(copy).min().item(), 2 * steps)
                del ours, copy
