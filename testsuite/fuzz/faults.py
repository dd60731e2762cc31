"""Faults to plant in warpsmith's output, which the fuzzer then has to find."""

from __future__ import annotations

import re


def without_check(purpose: str) -> tuple[str, str]:
    return rf"// Requires that {purpose}\.\s+if \([^;]*return false;", ""


# Each is a pattern and its replacement.
FAULTS = {
    "short-halo": (r"(const long long \w+_inner_end =[^;]*);", r"\1 + 1;"),
    "no-alignment-check": without_check("wide accesses are aligned"),
    "no-overlap-check": without_check("the buffers do not overlap"),
    "no-value-check": without_check("the launch is the one that the kernel was specialised for"),
}


def plant(fault: str, text: str) -> str:
    return re.sub(*FAULTS[fault], text)
