"""A source that CuPy compiles: what `warpsmith tune` is told of it, and what a plan has for it."""

from __future__ import annotations

import hashlib
import json
import os
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_NVRTC_ONLY = ("-default-device", "--device-as-default-execution-space", "--device-int128", "--pch")
_sources_by_label: dict[str, list[str]] = defaultdict(list)


def _sections(cubin: bytes) -> Iterator[tuple[bytes, bytes]]:
    (table,) = struct.unpack_from("<Q", cubin, 0x28)
    count, names = struct.unpack_from("<HH", cubin, 0x3C)
    headers = [struct.unpack_from("<I20xQQ", cubin, table + 64 * index) for index in range(count)]
    for name, offset, size in headers:
        start = headers[names][1] + name
        yield cubin[start : cubin.index(b"\0", start)], cubin[offset : offset + size]


def _checksum(entry: dict[str, Any]) -> str:
    rest = {key: value for key, value in entry.items() if key != "checksum"}
    text = json.dumps(rest, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class RawSource:
    code: str
    options: tuple[str, ...]
    architecture: str
    # What the compiler made of it, and the symbols of its name expressions.
    cubin: bytes
    symbols: dict[str, str]

    def digest(self) -> str:
        """The machine code is part of it, which shows a change of a header or of the compiler."""
        parts = [repr((self.code, self.architecture)).encode()]
        kept = re.compile(rb"\.text\.|\.nv\.constant[1-9]|\.nv\.global\.init")
        parts += sorted(contents for name, contents in _sections(self.cubin) if kept.match(name))
        return hashlib.sha256(b"\0".join(parts)).hexdigest()[:32]

    def report(self, watched: Path, label: str) -> None:
        """Leaves what a run of nvcc on it would. It is named by its place, so that an edit replaces its entry."""
        known = _sources_by_label[label]
        if self.digest() not in known:
            known.append(self.digest())
        name = re.sub(r"\W", "_", label) + f"-{known.index(self.digest()) + 1}"
        source, cubin = watched / f"{name}.cu", watched / f"{name}.raw.cubin"
        # These instantiate the templates.
        uses = "".join(f"  cudaLaunchKernel((const void *)&{kernel}, 1, 1, nullptr);\n" for kernel in self.symbols)
        source.write_text(self.code + (f"\nvoid warpsmith_uses() {{\n{uses}}}\n" if uses else ""), encoding="utf-8")
        cubin.write_bytes(self.cubin)
        cubin.with_suffix(".json").write_text(json.dumps({"digest": self.digest(), "symbols": self.symbols}))
        options = [option for option in self.options if option not in _NVRTC_ONLY]
        words = [str(Path.cwd()), "nvcc", f"-arch={self.architecture}", *options, str(source), "-o", str(cubin)]
        (watched / f"nvcc-{name}").write_bytes(b"".join(os.fsencode(word) + b"\0" for word in words))

    def entry_in(self, plan: Path) -> dict[str, Any] | None:
        """Raises ValueError for a plan that is damaged or was edited."""
        try:
            sources = json.loads(plan.read_bytes())["sources"]
            entry = next((one for one in sources if one.get("raw", {}).get("digest") == self.digest()), None)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ValueError(f"cannot use the plan '{plan}': it is cut short or is not a plan") from error
        if entry and entry.get("checksum") != _checksum(entry):
            raise ValueError(f"cannot use the plan '{plan}': its entry for '{entry.get('file')}' was edited")
        return dict(entry["raw"]) if entry else None
