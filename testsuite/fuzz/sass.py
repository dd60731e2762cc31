"""What straight-line machine code stores, as a formula. It shares nothing with warpsmith's own reading of that code."""

from __future__ import annotations

import re
import struct

# A sign and a text. Operands that commute are sorted, and a product's signs are gathered.
Term = tuple[bool, str]
FIRST_PARAMETER = 0x210


def constant(value: float) -> Term:
    return str(value).startswith("-"), struct.pack("f", abs(value)).hex()


def signed(term: Term) -> str:
    return "-" * term[0] + term[1]


def product(one: Term, other: Term) -> Term:
    factors = sorted(text for _, text in (one, other) if text != constant(1)[1])
    return one[0] != other[0], "*".join(factors) or constant(1)[1]


def total(one: Term, other: Term) -> Term:
    if one == other:
        return rounded(product(one, constant(2)))
    return False, f"({'+'.join(sorted([signed(one), signed(other)]))})"


def rounded(term: Term) -> Term:
    is_exact = term[1].startswith(f"{constant(0)[1]}*")
    return term if is_exact else (term[0], f"[{term[1]}]")


class Machine:
    def __init__(self) -> None:
        self.registers: dict[str, Term] = {"RZ": constant(0)}
        self.stored: list[str] = []

    def read(self, operand: str) -> Term:
        name = operand.lstrip("-").removesuffix(".reuse")
        if name.startswith("c[0x0][0x"):
            value: Term = False, f"parameter {int(name[7:-1], 16):x}"
        elif name.startswith("0x"):
            value = constant(struct.unpack("f", struct.pack("I", int(name, 16)))[0])
        elif name[0].isdigit():
            value = constant(float(name))
        else:
            value = self.registers.get(name, (False, "?"))
        return value[0] != operand.startswith("-"), value[1]

    def step(self, opcode: str, operands: list[str]) -> None:
        name, target = opcode.split(".")[0], operands[0]
        if name in ("LDG", "STG"):
            base, offset = re.findall(r"\[(R\d+)\.64\+?(\w*)\]", "".join(operands))[0]
            place = f"{self.registers[base][1]} {offset}"
            if name == "STG":
                self.stored.append(f"{place} = {signed(self.read(operands[1]))}")
            else:
                self.registers[target] = False, f"<{place}>"
        elif name == "HFMA2":  # It makes a constant of two halves.
            self.registers[target] = constant(struct.unpack("f", struct.pack("ee", *map(float, operands[:2:-1])))[0])
        elif name == "FADD":
            terms = [term for term in map(self.read, operands[1:]) if term != constant(-0.0)]
            self.registers[target] = total(*terms) if len(terms) == 2 else [*terms, constant(-0.0)][0]
        elif name == "FMUL":
            one, other = map(self.read, operands[1:])
            sign, text = product(one, other)
            is_exact = opcode == name and text in (one[1], other[1])
            # A scale such as .D2 applies before the rounding.
            self.registers[target] = (sign, text) if is_exact else rounded((sign, text + opcode.removeprefix(name)))
        elif name == "FFMA":
            one, other, addend = map(self.read, operands[1:])
            self.registers[target] = total(product(one, other), addend)
        elif name in ("MOV", "LDC", "ULDC") or opcode.startswith("IMAD.MOV"):
            self.registers[target] = self.read(operands[-1])
        elif re.fullmatch(r"U?R\d+", target):
            # An address keeps the name of its pointer, which is the first of the parameters.
            sources = [self.read(operand)[1] for operand in operands[1:] if re.match(r"U?R\d|c\[", operand)]
            pointers = [
                text for text in sources if text.startswith("parameter 2") and int(text[10:], 16) < FIRST_PARAMETER + 32
            ]
            self.registers[target] = False, min(pointers, default="?")


def stores_in(listing: str) -> dict[str, list[str]]:
    """For each kernel of what nvdisasm prints for sm_90."""
    kernels = {}
    for section in listing.split("\n.text.")[1:]:
        machine = Machine()
        for opcode, operands in re.findall(r"\*/\s+([A-Z][\w.]*) ([^;]*?) ?;", section.split("//---")[0]):
            machine.step(opcode, operands.split(", "))
        kernels[section[: section.index(":")]] = machine.stored
    return kernels
