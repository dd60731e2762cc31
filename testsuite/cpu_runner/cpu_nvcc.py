"""Compile a CUDA program so that it runs on the CPU, under AddressSanitizer and UndefinedBehaviorSanitizer.

The program reads these variables when it runs:
  CPU_RUNNER_ORDER    forward (the default) or reverse: the order of blocks, and of threads in a block
  CPU_RUNNER_LOG      a file to which each launch appends its kernel's mangled name
  CPU_RUNNER_STRICT   if set, work that nothing orders is an error, as is managed memory read before a wait
  CPU_RUNNER_REFUSE   while it is set, no memory and no graph can be had
  CPU_RUNNER_CAPTURE  a folder that gets a capture for `warpsmith optimize --no-gpu --capture`
"""

from __future__ import annotations

import argparse
import platform
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from translate import TranslationError, translate

PRELUDE = Path(__file__).resolve().parent / "include" / "cpu_runner.h"
CHECKS = "address,alignment,array-bounds,builtin,integer-divide-by-zero,return,shift-exponent,signed-integer-overflow"
FLAGS = [
    "-std=c++17",
    "-O0",
    "-w",
    "-Wno-c++11-narrowing",
    "-Wno-register",
    "-gline-tables-only",
    "-ffp-contract=off",
    "-fno-builtin",  # Both sides of a comparison must call the same library function.
    "-fno-strict-float-cast-overflow",  # Saturate, as the GPU does.
    f"-fsanitize={CHECKS},unreachable",
    "-fno-sanitize-recover=all",
    "-fno-sanitize-address-use-after-scope",
    "-fsanitize-address-use-after-return=never",
    "-fsanitize-address-outline-instrumentation",
    "-shared-libsan",  # Linking the static one takes longer than compiling.
]
# The toolkit's host headers define these away, but translate() has to see them.
KEYWORDS = """
#undef __global__
#undef __shared__
#undef __launch_bounds__
#undef __forceinline__
#define __forceinline__ inline
#define __noinline__
#define __CUDACC__ 1
"""


@dataclass(frozen=True)
class Toolchain:
    compiler: str
    cuda_include: str
    library: Path

    @property
    def header(self) -> Path:
        return self.library.with_name("cpu_runner.pch")

    @property
    def macros(self) -> Path:
        return self.library.with_name("cpu_runner_macros.h")

    @property
    def plugin(self) -> Path:
        return self.library.with_name("libcpu_runner_alignment.so")

    def clang(self, *arguments: str | Path, source: str | None = None) -> str:
        command = [self.compiler, *FLAGS, "-isystem", self.cuda_include, *arguments]
        # Latin-1 passes any bytes through unchanged.
        return subprocess.run(command, input=source, stdout=subprocess.PIPE, encoding="latin-1", check=True).stdout

    def precompile(self) -> None:
        self.clang("-c", "-x", "c++-header", "-fpch-instantiate-templates", PRELUDE, "-o", self.header)
        self.macros.write_text(self.clang("-x", "c++", "-E", "-dM", PRELUDE) + KEYWORDS, encoding="latin-1")

    def compile(self, source: Path, output: Path, flags: list[str]) -> None:
        """Preprocessing comes first, so that macros and the program's own headers need no special care."""
        expanded = self.clang("-x", "c++", "-E", "-fkeep-system-includes", "-imacros", self.macros, *flags, source)
        # The flags on line markers no longer nest once system headers are left out.
        expanded = re.sub(r'(?m)^(# \d+ ".*")[ \d]*$', r"\1", expanded)
        sanitizer = Path(self.clang(f"-print-file-name=libclang_rt.asan-{platform.machine()}.so").strip())
        link = [
            "-fuse-ld=lld",
            str(self.library),
            f"-Wl,-rpath,{self.library.parent}",
            f"-Wl,-rpath,{sanitizer.parent}",
        ]
        checks = ["-include-pch", str(self.header), f"-fpass-plugin={self.plugin}"]
        self.clang(*link, *checks, "-x", "c++", "-", "-o", output, source=translate(expanded))


def main(toolchain: Toolchain) -> int:
    parser = argparse.ArgumentParser("cpu-nvcc", description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    job = parser.add_mutually_exclusive_group(required=True)
    job.add_argument("source", nargs="?", type=Path, help="the .cu file that holds main")
    job.add_argument("--precompile", action="store_true", help="make the precompiled header; the build does this")
    parser.add_argument("-o", dest="output", type=Path, default=Path("a.out"), help="the program to write")
    parser.add_argument("-I", action="append", default=[], metavar="FOLDER")
    parser.add_argument("-D", action="append", default=[], metavar="NAME[=VALUE]")
    options = parser.parse_args()
    try:
        if options.precompile:
            toolchain.precompile()
        else:
            flags = [flag + folder for folder in options.I for flag in ("-I", "--embed-dir=")] + [
                f"-D{macro}" for macro in options.D
            ]
            toolchain.compile(options.source, options.output, flags)
    except TranslationError as error:
        print(f"{options.source}: error: {error}", file=sys.stderr)
        return 1
    except subprocess.CalledProcessError:
        return 1  # The compiler has said why.
    return 0
