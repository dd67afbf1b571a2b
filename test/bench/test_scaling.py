"""`make scaling` finds a larger form of each workload. Nothing is timed."""

import unittest

import scaling


class Pairs(unittest.TestCase):
    def test_every_workload_grows_by_about_ten_in_data_or_thirty_in_operations(self) -> None:
        for n in scaling.UNCACHED_SIDE, 8192:
            for usual, larger in scaling.with_ten_times(n):
                with self.subTest(usual.name, n=n):
                    self.assertEqual(usual.name.rstrip("0123456789"), larger.name.rstrip("0123456789"))
                    self.assertGreater(scaling.growth(usual, larger), 7)
                    self.assertLess(scaling.growth(usual, larger), 33)

    def test_a_name_may_change_with_the_size(self) -> None:
        names = {usual.name: larger.name for usual, larger in scaling.with_ten_times(8192)}
        self.assertEqual(names["bf16 layer_norm 1048576"], "bf16 layer_norm 10497600")
        self.assertEqual(names["bf16 layer_norm 768"], "bf16 layer_norm 768")
