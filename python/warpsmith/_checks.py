"""Evaluates a variant's checks and geometry as its launcher in C++ would. docs/cupy.md has the format."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

Sides = tuple[int, int, int]
Tree = Sequence[Any]


class Argument(NamedTuple):
    data: bytes
    # For an array, the start and the end of the memory that it views.
    memory: tuple[int, int] | None = None


@dataclass(frozen=True)
class Launch:
    grid: Sides
    block: Sides
    shared_bytes: int
    arguments: tuple[Argument, ...]


class UnmetError(Exception):
    """Its text is what a variant requires, and the launch does not give."""


def _quotient(dividend: int, divisor: int) -> int:
    return abs(dividend) // abs(divisor) * (1 if (dividend < 0) == (divisor < 0) else -1)


_OPERATIONS: dict[str, Callable[..., int]] = {
    "cast": int, "neg": operator.neg, "~": operator.invert, "!": operator.not_,
    "+": operator.add, "-": operator.sub, "*": operator.mul,
    "/": _quotient, "%": lambda a, b: a - _quotient(a, b) * b,
    "<<": operator.lshift, ">>": operator.rshift, "&": operator.and_, "|": operator.or_, "^": operator.xor,
    "min": min, "max": max,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
}  # fmt: skip


def size_of(kind: str) -> int:
    return 1 if kind == "bool" else int(kind[1:]) // 8


def _wrapped(value: int, kind: str) -> int:
    if kind == "bool":
        return int(value != 0)
    span = 1 << 8 * size_of(kind)
    return (value + span // 2) % span - span // 2 if kind.startswith("i") else value % span


class _Evaluator:
    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.steps: list[int] = []

    def value(self, tree: Tree) -> int:
        return _wrapped(self._unwrapped(tree[0], tree[1], tree[2:]), tree[1])

    def _unwrapped(self, operation: str, kind: str, operands: Tree) -> int:
        match operation:
            case "constant":
                return int(operands[0])
            case "argument":
                return self._read(operands[0], operands[1], size_of(kind))
            case "step":
                return self.steps[int(operands[0])]
            case "grid" | "block":
                return (self.launch.grid if operation == "grid" else self.launch.block)[int(operands[0])]
            case "?":
                return self.value(operands[1] if self.value(operands[0]) else operands[2])
            case "&&" | "||":
                return (all if operation == "&&" else any)(map(self.value, operands))
            case "valid_geometry":
                sides = zip(
                    self.launch.grid + self.launch.block, (2**31 - 1, 65535, 65535, 1024, 1024, 64), strict=True
                )
                return all(0 < side <= most for side, most in sides) and math.prod(self.launch.block) <= 1024
            case "separate_allocations":
                first, second = (self.launch.arguments[operand[2]].memory for operand in operands)
                return bool(first and second and (first[1] <= second[0] or second[1] <= first[0]))
        if operation not in _OPERATIONS:
            raise UnmetError("warpsmith is as new as the plan")
        return _OPERATIONS[operation](*map(self.value, operands))

    def _read(self, index: int, offset: int, size: int) -> int:
        arguments = self.launch.arguments
        if index >= len(arguments) or offset + size > len(arguments[index].data):
            raise UnmetError("the arguments have the sizes of the kernel's parameters")
        return int.from_bytes(arguments[index].data[offset : offset + size], "little")


def rewritten(variant: dict[str, Any], launch: Launch) -> Launch:
    """The launch of the variant's kernel that does the same. Raises UnmetError if there is none."""
    if launch.shared_bytes > variant["shared_limit"]:
        raise UnmetError("the launch asks for less shared memory")
    evaluator = _Evaluator(launch)
    for requirement, tree in variant["steps"]:
        evaluator.steps.append(evaluator.value(tree))
        if requirement is not None and not evaluator.steps[-1]:
            raise UnmetError(requirement)

    def sides(name: str) -> Sides:
        x, y, z = map(evaluator.value, variant[name])
        return x, y, z

    def argument(tree: Tree) -> Argument:
        return Argument(evaluator.value(tree).to_bytes(size_of(tree[1]), "little", signed=tree[1].startswith("i")))

    return Launch(sides("grid"), sides("block"), launch.shared_bytes, tuple(map(argument, variant["arguments"])))
