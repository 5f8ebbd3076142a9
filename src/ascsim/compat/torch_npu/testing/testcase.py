"""`torch_npu.testing.testcase`."""

import unittest
from typing import Any

import numpy as np
import torch


def _as_tensor(value: Any) -> Any:
    return value.detach().cpu() if isinstance(value, torch.Tensor) else torch.as_tensor(np.asarray(value), device="cpu")


class TestCase(unittest.TestCase):
    precision = 1e-5

    def assertRtolEqual(
        self,
        x: Any,
        y: Any,
        prec: float = 1e-4,
        prec16: float = 1e-3,
        auto_trans_dtype: bool = False,
        message: Any = None,
    ) -> None:
        """As the vendor's: it fails if more than the share `prec` is off by `prec`, absolutely and relatively."""
        if isinstance(x, list | tuple) and isinstance(y, list | tuple):
            self.assertEqual(len(x), len(y), message=message)
            for first, second in zip(x, y, strict=True):
                self.assertRtolEqual(first, second, prec, prec16, auto_trans_dtype, message)
            return
        first, second = _as_tensor(x), _as_tensor(y)
        first = first.to(second.dtype) if auto_trans_dtype else first
        self.assertEqual((first.shape, first.dtype), (second.shape, second.dtype), message=message)
        tolerance = 0 if first.dtype == torch.bool else prec16 if first.dtype == torch.float16 else prec
        first, second = first.double(), second.double()
        error, larger = (first - second).abs(), torch.maximum(first.abs(), second.abs())
        is_same = (first == second) | (first.isnan() & second.isnan())
        counts = [int((~(is_same | (error <= limit))).sum()) for limit in (tolerance, tolerance * larger)]
        if min(counts) > tolerance * first.numel():
            self.fail(message or f"{min(counts)} of {first.numel()} values differ, by up to {float(error.max()):g}")

    def assertEqual(self, x: Any, y: Any, prec: Any = None, message: Any = "", **options: Any) -> None:  # type: ignore[override]
        prec, message = (None, prec) if isinstance(prec, str) else (prec, message or options.get("msg"))
        if isinstance(x, list | tuple) and isinstance(y, list | tuple) and len(x) == len(y):
            for first, second in zip(x, y, strict=True):
                self.assertEqual(first, second, prec, message)
        elif any(isinstance(value, torch.Tensor | np.ndarray | float) for value in (x, y)):
            tolerances = {"rtol": 0, "atol": self.precision if prec is None else prec}
            torch.testing.assert_close(
                _as_tensor(x), _as_tensor(y), **tolerances, equal_nan=True, check_dtype=False, msg=message or None
            )
        else:
            super().assertEqual(x, y, message or None)


def run_tests() -> None:
    unittest.main()
