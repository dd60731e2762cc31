"""Compare two programs' result files."""

from __future__ import annotations

import math
from array import array

TYPE_CODES = {"f32": "f", "f64": "d"}
TOLERANCE = 1e-5  # of the result's largest magnitude


def difference(expected: bytes, actual: bytes, kind: str, rounded: bool) -> str | None:
    """Say where the results first differ. `rounded` is for looser numerics and for sums of float atomics."""
    if expected == actual:
        return None
    if len(expected) != len(actual):
        return f"{len(actual)} bytes in place of {len(expected)}"
    code = TYPE_CODES.get(kind, "B")
    want, got = array(code, expected), array(code, actual)
    allowed = TOLERANCE * max((abs(value) for value in want if math.isfinite(value)), default=0)

    if kind == "u8":
        allowed = 1

    def agree(a: float, b: float) -> bool:
        # The CPU passes on one operand's NaN, where the GPU has a single one.
        if math.isnan(a) or math.isnan(b):
            return math.isnan(a) and math.isnan(b)
        if rounded:
            return a == b or abs(a - b) <= allowed
        return a == b and math.copysign(1, a) == math.copysign(1, b)

    wrong = [at for at, pair in enumerate(zip(want, got, strict=True)) if not agree(*pair)]
    if not wrong:
        return None
    first = wrong[0]
    return f"{len(wrong)} of {len(want)} elements differ; element {first} is {got[first]}, not {want[first]}"
