"""Faults to plant in warpsmith's output, which the fuzzer then has to find."""

from __future__ import annotations

import re


def without_check(purpose: str) -> tuple[str, str]:
    return rf'if \([^;]*requires_that\(\s*"{purpose}"\);', ""


# Each is a pattern and its replacement.
FAULTS = {
    "short-halo": (r"(const long long \w+_inner_end =[^;]*);", r"\1 + 1;"),
    "no-alignment-check": without_check("wide accesses are aligned"),
    "no-overlap-check": without_check("the buffers do not overlap"),
    "no-value-check": without_check("the launch is the one that the kernel was specialised for"),
}
HOST_FAULTS = {
    "added-wait": (r"if \(has_waited\) (cudaStreamSynchronize)", r"\1"),
    "dropped-wait": (r"if \(has_waited[^)]*\) cudaStreamSynchronize[^;]*;", ""),
    "held-on-a-way-out": (r"\{ \w+\.flush\(\w*\); ", "{ "),
    "late-launch-error": (r"block\.x \* block\.y \* block\.z <= 64\w*", "true"),
    "held-past-the-default-stream": (r" &&\s+stream == 0", ""),
    "held-in-a-graph": (r"!warpsmith::is_capturing\(stream\)", "true"),
    "early-pin": (r"return (note\(\(char \*\)__builtin_malloc[^;]*);", r"return pin_noted(\1);"),
}
# These are comments while warpsmith reads the program, as if it took them to be harmless.
OVERLOOKED = {
    "overlooked-library-call": r"std::cout << library::Element[^;]*;",
    "overlooked-read": r"(?<=cudaDeviceSynchronize\(\); )(printf\(.read|turns \+=)(\[&\] \{.*?\}|[^;])*;",
}


def hide(fault: str, text: str) -> str:
    return re.sub(OVERLOOKED[fault], r"/*@\g<0>@*/", text)


def reveal(text: str) -> str:
    return text.replace("/*@", "").replace("@*/", "")


def plant(fault: str, text: str) -> str:
    return re.sub(*(FAULTS | HOST_FAULTS)[fault], text)
