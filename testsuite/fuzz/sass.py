"""Runs one thread of a kernel's machine code for sm_90. It shares nothing with warpsmith's own reading of that code.

Addresses have 32 bits, so carries and high words are left out. Special functions need only be repeatable.
"""

from __future__ import annotations

import math
import operator
import random
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass

WORD = 0xFFFFFFFF
FIRST_PARAMETER = 0x210
BLOCK = 256
COMPARISONS = {name.upper(): getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")}
LOGIC: dict[str, Callable[[bool, bool], bool]] = {"AND": operator.and_, "OR": operator.or_, "XOR": operator.xor}
SCALES = {"M2": 2, "M4": 4, "M8": 8, "D2": 1 / 2, "D4": 1 / 4, "D8": 1 / 8}
SPECIAL: dict[str, Callable[[float], float]] = {
    "RCP": lambda x: 1 / x,
    "RSQ": lambda x: 1 / math.sqrt(x),
    "SQRT": math.sqrt,
    "EX2": lambda x: 2**x,
    "LG2": math.log2,
    "SIN": lambda x: math.sin(2 * math.pi * x),
}


def bits_of(value: float) -> int:
    return int.from_bytes(struct.pack("<f", value), "little")


def float_of(bits: int) -> float:
    return float(struct.unpack("<f", struct.pack("<I", bits))[0])


def signed(bits: int) -> int:
    return bits - (bits >> 31 << 32)


def truth_table(table: int, a: int, b: int, c: int) -> int:
    return sum((table >> ((a >> at & 1) * 4 + (b >> at & 1) * 2 + (c >> at & 1)) & 1) << at for at in range(32))


@dataclass
class Instruction:
    label: str
    guard: str
    name: str
    modifiers: list[str]
    operands: list[str]


class Thread:
    def __init__(self, parameters: bytes, index: int) -> None:
        self.constants = struct.pack("<I", BLOCK).ljust(FIRST_PARAMETER, b"\0") + parameters + bytes(8)
        self.registers = {"SR_TID.X": index, "PT": 1, "UPT": 1}
        self.stored: dict[int, int] = {}
        # Among tiny values, even an exact product shows whether it was rounded.
        self.magnitude = 2e-38 if index % 6 == 5 else 1

    def integer(self, operand: str) -> int:
        if operand[0] in "-~!":
            value = self.integer(operand[1:])
            return {"-": -value, "~": ~value, "!": 1 - value}[operand[0]] & WORD
        if operand.startswith("c["):
            offset = int(operand[7:-1].replace("RZ", "0"), 16)
            return int.from_bytes(self.constants[offset : offset + 4], "little")
        return int(operand, 16) if operand.startswith("0x") else self.registers.get(operand, 0)

    def real(self, operand: str) -> float:
        if operand[0] == "-":
            return -self.real(operand[1:])
        if operand[0] == "|":
            return abs(self.real(operand.strip("|")))
        is_literal = re.match(r"\d(?!x)|\+?(INF|QNAN)", operand)
        return float(operand.replace("Q", "")) if is_literal else float_of(self.integer(operand))

    def address(self, operand: str) -> int:
        base, offset = re.findall(r"\[(R\d+)\.64\+?(\S*)\]$", operand)[0]
        return self.integer(base) + self.integer(offset or "RZ") & WORD

    def on_floats(self, name: str, modifiers: list[str], sources: list[str]) -> float:
        a, b, c = [*map(self.real, sources), 0.0, 0.0][:3]
        if name == "MUFU":
            return SPECIAL[modifiers[0]](a)
        if name == "FMNMX":
            return min(a, b) if self.integer(sources[2]) else max(a, b)
        if name == "FRND":
            return math.floor(a)
        value = a + b if name == "FADD" else a * b + c if name == "FFMA" else a * b
        value *= math.prod(SCALES.get(modifier, 1) for modifier in modifiers)
        # Only exponentials round down, and to a whole number.
        return min(max(value, 0), 1) if "SAT" in modifiers else math.floor(value) if "RM" in modifiers else value

    def on_integers(self, name: str, modifiers: list[str], sources: list[str]) -> int:
        a, b, c, d = [*(self.integer(one) for one in sources if not re.fullmatch(r"U?P.", one)), 0, 0, 0][:4]
        if name in ("MOV", "LDC", "S2R", "S2UR", "CS2R", "R2UR"):
            return a
        if name in ("IADD3", "VIADD"):
            return a + b + c
        if name == "IMAD":
            return a * b + c
        if name == "LEA":
            return (a << c % 32) + b
        if name == "LOP3":
            return truth_table(d, a, b, c)
        if name == "SHF":
            both = ((signed(c) if "S32" in modifiers else c) << 32 | a) << 32
            return (both << b % 64 if "L" in modifiers else both >> b % 64) >> (64 if "HI" in modifiers else 32)
        if name in ("VIMNMX", "VIADDMNMX"):
            pair = (a, b) if name == "VIMNMX" else (a + b & WORD, c)
            return (min if self.integer(sources[-1]) else max)(pair, key=int if "U32" in modifiers else signed)
        if name in ("I2F", "I2FP"):
            return bits_of(a if "U32" in modifiers else signed(a))
        raise NotImplementedError(name)

    def test(self, name: str, modifiers: list[str], sources: list[str]) -> bool:
        a: float
        b: float
        if name == "FSETP":
            a, b = map(self.real, sources[:2])
        else:
            a, b = (self.integer(one) if "U32" in modifiers else signed(self.integer(one)) for one in sources[:2])
        return LOGIC[modifiers[-1]](COMPARISONS[modifiers[0][:2]](a, b), self.integer(sources[2]) == 1)

    def result_of(self, name: str, modifiers: list[str], sources: list[str]) -> int:
        if name == "LDG":
            address = self.address(sources[0])
            return self.stored.get(address, bits_of(random.Random(address).uniform(-1, 1) * self.magnitude))
        if name in ("ISETP", "FSETP"):
            return self.test(name, modifiers, sources[1:])
        if name == "PLOP3":
            a, b, c, table = map(self.integer, sources[1:5])
            return truth_table(table, a, b, c) & 1
        if name == "F2I":
            return round(self.real(sources[0])) & WORD
        if name == "FCHK":  # No division needs its slow path.
            return 0
        if name == "HFMA2":  # It makes a constant of two halves.
            return int.from_bytes(struct.pack("<ee", *map(self.real, sources[:1:-1])), "little")
        if name in ("SEL", "FSEL"):
            chosen = sources[0 if self.integer(sources[2]) else 1]
            return self.integer(chosen) if name == "SEL" else bits_of(self.real(chosen))
        if name in ("FADD", "FMUL", "FFMA", "FMNMX", "FRND", "MUFU"):
            return bits_of(self.on_floats(name, modifiers, sources))
        return self.on_integers(name, modifiers, sources) & WORD

    def run(self, code: list[Instruction]) -> None:
        labels = {one.label: at for at, one in enumerate(code)}
        at = 0
        while True:
            one, at = code[at], at + 1
            if not self.integer(one.guard) or one.name in ("BSSY", "BSYNC", "NOP"):
                continue
            target, *sources = one.operands
            if one.name == "EXIT":
                return
            if one.name == "STL":
                raise OverflowError("only the slow path for a huge angle uses the stack")
            if one.name == "BRA":
                at = labels[one.operands[-1].strip("`()")] if not sources or self.integer(target) else at
            elif one.name == "R2P":
                value, mask = map(self.integer, sources)
                self.registers |= {f"P{bit}": value >> bit & 1 for bit in range(7) if mask >> bit & 1}
            elif one.name == "STG":
                self.stored[self.address(target)] = self.integer(sources[0])
            elif one.name == "LOP3" and "P" in target:
                self.registers[target] = self.result_of(one.name, [], sources[1:]) != 0
                self.write(sources[0], self.result_of(one.name, [], sources[1:]))
            else:
                self.write(target, self.result_of(one.name, one.modifiers, sources))
                if one.name == "CS2R":
                    self.write(f"R{int(target[1:]) + 1}", 0)
                elif one.name == "LDC" and "64" in one.modifiers:
                    following = re.sub(r"\d+", lambda number: str(int(number[0]) + 1), target)
                    self.write(following, self.integer(f"c[0x0][{int(sources[0][7:-1], 16) + 4:#x}]"))

    def write(self, register: str, value: int) -> None:
        if not register.endswith(("Z", "T")):
            self.registers[register] = value


def kernels_in(listing: str) -> dict[str, list[Instruction]]:
    """From what nvdisasm prints. An instruction for uniform registers counts as its plain form."""
    line = r"(?:(\.L_x_\d+):\s+)?/\*\w+\*/\s+(?:@(\S+) )?U?([A-Z][\w.]*) ?([^;]*);"
    kernels = {}
    for section in listing.replace(".reuse", "").split("\n.text.")[1:]:
        kernels[section[: section.index(":")]] = [
            Instruction(label, guard or "PT", name, modifiers, [one.strip() for one in operands.split(",")])
            for label, guard, opcode, operands in re.findall(line, section.split("//---")[0])
            for name, *modifiers in [opcode.split(".")]
        ]
    return kernels


def stores_of(code: list[Instruction], parameters: bytes, index: int) -> dict[int, int] | None:
    """None if the thread leaves the finite numbers or calls a slow path, neither of which is modelled."""
    thread = Thread(parameters, index)
    try:
        thread.run(code)
    except (ArithmeticError, ValueError):
        return None
    return thread.stored
