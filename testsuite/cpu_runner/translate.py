"""Turn preprocessed CUDA into C++ that calls include/cpu_launch.h. Line numbers are kept.

    k<<<g, b>>>(x)                  cpu_runner::configure(g, b) ? void() : k(x)
    __global__ void k(int x) {...}  void k(int x) { cpu_runner::launchClosure({..., {x}}, [&] {...}); }
    __shared__ T tile[8];           static T tile[8]; and its registration
    extern __shared__ T tile[];     extern T tile[] asm("cpuRunnerDynamicShared");
    (const void *)(void (*)(T))k    cpu_runner::KernelAddress() << (void (*)(T))k
    asm volatile("mma..." : "r"(x)) cpu_runner::runPtx("mma...", (x))

The kernel launches itself from its own body, so the compiler resolves overloads, deduces template arguments and
converts each argument once, exactly as for a call.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

# Directives count as space. Chevrons stay single characters, so that spaced ones need no special case.
TOKEN = re.compile(
    r"""(?P<space>(?:\#.*|\s)*)
        (?P<text>(?:u8|[uUL])?R"(?P<delimiter>[^(\s]*)\([\s\S]*?\)(?P=delimiter)"
        |"(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' | \d[\w.']* | \w+ | :: | -> | \.\.\. | \S | \Z)""",
    re.VERBOSE,
)
INSTRUCTIONS = ('"mma.', '"ldmatrix.', '"cp.async.')
KERNEL_ADDRESS = ["(", "const", "void", "*", ")", "(", "void", "(", "*", ")", "("]
OPENER = {")": "(", "]": "[", "}": "{"}
QUALIFIERS = {"const", "volatile", "struct", "class", "enum", "typename", "__restrict", "__restrict__"}
TYPE_WORDS = {"bool", "char", "short", "int", "long", "float", "double", "signed", "unsigned"}
STATEMENT_WORDS = {"if", "else", "do", "return"}


class TranslationError(Exception):
    pass


class Translator:
    def __init__(self, source: str) -> None:
        matches = list(TOKEN.finditer(source))
        self.spaces = [match["space"] for match in matches]
        self.tokens = [match["text"] for match in matches]
        self.output = list(self.tokens)
        self.partner: dict[int, int] = {}
        opened: list[int] = []
        for at, token in enumerate(self.tokens):
            if token in OPENER.values():
                opened.append(at)
            elif token in OPENER:
                if not opened or self.tokens[opened[-1]] != OPENER[token]:
                    raise self.error(at, f"unmatched '{token}'")
                self.partner[at] = opened.pop()
                self.partner[self.partner[at]] = at
        if opened:
            raise self.error(opened[-1], f"unmatched '{self.tokens[opened[-1]]}'")

    def error(self, at: int, message: str) -> TranslationError:
        return TranslationError(f"{message} near '{' '.join(self.tokens[max(at - 5, 0) : at + 6])}'")

    def outermost(self, begin: int, end: int | None = None) -> Iterator[int]:
        """The tokens from `begin` on, leaving out the insides and ends of brackets."""
        at = begin
        while at < (len(self.tokens) if end is None else end):
            yield at
            at = max(at, self.partner.get(at, at)) + 1

    def find(self, begin: int, *wanted: str) -> int:
        for at in self.outermost(begin):
            if self.tokens[at] in wanted:
                return at
        raise self.error(begin, f"expected '{wanted[0]}'")

    def take(self, begin: int, end: int) -> str:
        """Remove these tokens from the output and return them as one line."""
        text = "".join(" " * bool(self.spaces[at]) + self.output[at] for at in range(begin, end))
        self.output[begin:end] = [""] * (end - begin)
        return text

    def is_chevron(self, at: int, sign: str) -> bool:
        return self.tokens[at : at + 3] == [sign] * 3 and self.tokens[at + 3] != sign

    def declaration_start(self, at: int) -> int:
        while at > 0 and self.tokens[at - 1] not in (";", "{", "}"):
            at -= 1
        return at

    def declarators(self, begin: int, end: int) -> Iterator[list[int]]:
        """Split declarations at their commas, leaving out template arguments and default values."""
        current: list[int] = []
        depth, in_default = 0, False
        for at in self.outermost(begin, end):
            token = self.tokens[at]
            depth += (token == "<") - (token == ">")
            in_default |= token == "=" and depth == 0
            if token == "," and depth == 0:
                yield current
                current, in_default = [], False
            elif depth == 0 and not in_default:
                current.append(at)
        if current:
            yield current

    def declared_name(self, declarator: list[int]) -> int:
        """The token that would be the name, if the declarator has one."""
        for at in declarator:
            if self.tokens[at] == "(" and self.tokens[at + 1] in ("*", "&"):
                return self.partner[at] - 1
        return next(at for at in reversed(declarator) if self.tokens[at] != "[")

    def parameter(self, declarator: list[int]) -> str:
        """The parameter as an expression. One that has no name is given one."""
        at = self.declared_name(declarator)
        name = self.tokens[at]
        has_type = any(self.tokens[before] not in QUALIFIERS for before in declarator if before < at)
        is_named = name.isidentifier() and name not in QUALIFIERS | TYPE_WORDS and self.tokens[at - 1] != "::"
        if not (has_type and is_named):
            name = f"cpuRunnerUnnamed{at}"
            self.output[at] += f" {name}"
        return name + "..." * any(self.tokens[part] == "..." for part in declarator)

    def callee_start(self, end: int) -> int:
        """Where the expression that ends before `end` begins: `a::k<T>`, `(*pointer)`, `table[i].kernel`."""
        at = end - 1
        while self.tokens[at] in ("]", ">"):
            depth = 0
            while True:
                depth += (self.tokens[at] == ">") - (self.tokens[at] == "<")
                at = min(at, self.partner.get(at, at)) - 1
                if depth == 0:
                    break
        if self.tokens[at] == ")":
            return self.partner[at]
        if self.tokens[at - 1] not in ("::", ".", "->"):
            return at
        scope = self.tokens[at - 2]
        is_scope = scope in ("]", ">") or (scope.isidentifier() and scope not in STATEMENT_WORDS)
        return self.callee_start(at - 1) if is_scope else at - 1

    def launch(self, at: int) -> None:
        close = next((end for end in self.outermost(at + 3) if self.is_chevron(end, ">")), None)
        if close is None:
            raise self.error(at, "expected '>>>'")
        configuration = self.take(at + 3, close)
        self.take(at, close + 3)
        start = self.callee_start(at)
        self.output[start] = f"::cpu_runner::configure({configuration}) ? void() : {self.output[start]}"

    def launch_bound(self, kernel: int, end: int) -> str:
        for at in self.outermost(self.declaration_start(kernel), end):
            if self.tokens[at] == "__launch_bounds__":
                bound = self.take(at + 2, self.find(at + 2, ",", ")"))
                self.take(at, self.partner[at + 1] + 1)
                return bound
        return "-1"

    def kernel(self, at: int) -> None:
        self.output[at] = ""
        body = self.find(at, "{", ";")
        bound = self.launch_bound(at, body)
        if self.tokens[body] == ";":
            return
        opener = [part for part in self.outermost(at, body) if self.tokens[part] == "("][-1]
        is_void = self.tokens[opener + 1 : opener + 3] == ["void", ")"]
        arguments = (
            "" if is_void else ", ".join(map(self.parameter, self.declarators(opener + 1, self.partner[opener])))
        )
        self.output[body] = (
            "{ struct CpuRunnerTag {}; ::cpu_runner::launchClosure("
            f"{{typeid(CpuRunnerTag), ::size_t({bound}), {{{arguments}}}}}, [&] {{ [=]() mutable {{"
        )
        self.output[self.partner[body]] = "}(); }); }"

    def shared(self, at: int) -> None:
        end = self.find(at, ";")
        specifiers = self.tokens[self.declaration_start(at) : end]
        self.output[at] = "" if "extern" in specifiers or "static" in specifiers else "static"
        for declarator in self.declarators(at + 1, end):
            if "extern" in specifiers:
                self.output[self.partner[declarator[-1]]] += ' asm("cpuRunnerDynamicShared")'
            else:
                name = self.tokens[self.declared_name(self.without_attributes(declarator))]
                self.output[end] += (
                    f" static bool {name}Known{at} = ::cpu_runner::registerShared(&{name}, sizeof {name});"
                )

    def without_attributes(self, declarator: list[int]) -> list[int]:
        return [at for at in declarator if not {"__attribute__", "alignas"} & set(self.tokens[at - 1 : at + 1])]

    def instruction(self, at: int) -> None:
        self.output[at : at + 2] = ["::cpu_runner::runPtx", ""]
        for part in self.outermost(self.find(at + 3, ":"), self.partner[at + 2]):
            if self.tokens[part] == ":":
                self.output[part] = "," if self.tokens[part + 2] == "(" else ""
            elif self.tokens[part].startswith('"'):
                self.output[part] = ""

    def translate(self) -> str:
        for at, token in enumerate(self.tokens):
            if token == "__global__":
                self.kernel(at)
            elif token == "__shared__":
                self.shared(at)
            elif self.tokens[at : at + 3] == ["asm", "volatile", "("] and self.tokens[at + 3].startswith(INSTRUCTIONS):
                self.instruction(at)
            elif self.tokens[at : at + 11] == KERNEL_ADDRESS:
                self.output[at : at + 5] = ["::cpu_runner::KernelAddress() <<", "", "", "", ""]
            elif token == "<" and self.is_chevron(at, "<") and self.tokens[at - 1] != "operator":
                self.launch(at)
        return "".join(space + text for space, text in zip(self.spaces, self.output, strict=True))


def translate(source: str) -> str:
    return Translator(source).translate()
