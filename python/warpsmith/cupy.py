"""Drop-ins for CuPy's RawKernel and RawModule that launch what a plan has, and otherwise the original."""

from __future__ import annotations

import math
import os
import struct
import sys
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import numpy

from warpsmith._checks import Argument, Launch, Sides, UnmetError, rewritten
from warpsmith._files import find_plan
from warpsmith._raw_source import RawSource

__all__ = ["RawKernel", "RawModule"]

PlanPath = str | os.PathLike[str] | None
_MOST_REMEMBERED = 256
_INTEGERS = frozenset({int, numpy.int32, numpy.uint32, numpy.int64, numpy.uint64})
_CALL_OPTIONS = frozenset({"shared_mem", "stream"})


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "")[:1] not in ("", "0")


def _is_plain(translates: Sequence[Any], options: dict[str, Any]) -> bool:
    """Whether CuPy compiles the text as it is given."""
    return not (any(translates) or options.get("translate_cucomplex") or options.get("jitify"))


def _sides(sides: Sequence[int]) -> Sides:
    x, y, z = (*map(int, sides), 1, 1)[:3]
    return x, y, z


def _identity(value: Any) -> tuple[object, ...]:
    """Equal only for equal arguments, and quick for the usual kinds, since every launch waits for it."""
    kind = type(value)
    if kind is cupy.ndarray:
        pointer = value.data
        memory = pointer.mem
        return pointer.ptr, memory.ptr, memory.size
    return (kind, value) if kind in _INTEGERS else _argument(value)


def _argument(value: Any) -> Argument:
    """The bytes that CuPy would pass. There are none for a kind of value that no check can read."""
    if isinstance(value, cupy.ndarray):
        memory = value.data.mem
        return Argument(
            struct.pack("Q", value.data.ptr), (memory.ptr, memory.ptr + memory.size) if memory.size else None
        )
    if isinstance(value, numpy.generic) or (isinstance(value, numpy.ndarray) and value.size == 1):
        return Argument(value.tobytes())
    if isinstance(value, int | float | complex):
        return Argument(numpy.asarray(value).tobytes())
    return Argument(bytes(8) if value is None else b"")


class _Source:
    """What one RawKernel or RawModule was made from, and the plan's entry for it on each device."""

    def __init__(self, owner: Any, label: str, plan: PlanPath, is_plain: bool) -> None:
        caller = Path(sys._getframe(2).f_code.co_filename)
        self._code, self._options, self._backend = owner.code, tuple(owner.options), owner.backend
        self._names = tuple(getattr(owner, "name_expressions", None) or ())
        self._label = f"{caller.stem}.{label}"
        self._plan = Path(plan) if plan else find_plan(caller.parent)
        self._is_plain = is_plain and bool(self._code) and not owner.enable_cooperative_groups
        self._entries: dict[int, dict[str, Any] | str] = {}

    def entry(self, device: int) -> dict[str, Any]:
        if device not in self._entries:
            self._entries[device] = self._look_up()
        entry = self._entries[device]
        if isinstance(entry, str):
            raise UnmetError(entry)
        return entry

    def _look_up(self) -> dict[str, Any] | str:
        """Gives what is missing, if it cannot give the entry."""
        watched = os.environ.get("WARPSMITH_WATCH")
        if not self._is_plain or _is_set("CUPY_CUDA_COMPILE_WITH_DEBUG") or _is_set("CUPY_COMPILE_WITH_PTX"):
            return "it is compiled from source to machine code, without jitify, cooperative groups or debugging"
        if watched and (source := self._compile()):
            source.report(Path(watched), self._label)
        if _is_set("WARPSMITH_ORIGINAL"):
            return "WARPSMITH_ORIGINAL is not set"
        if not self._plan or not self._plan.exists():
            return "there is a plan"
        source = self._compile()
        return (source and source.entry_in(self._plan)) or "its source, options, compiler and GPU are as in the plan"

    def _compile(self) -> RawSource | None:
        compiler, capability = cupy.cuda.compiler, cupy.cuda.Device().compute_capability
        added = ("-ftz=true",)
        options = cupy._core.core.assemble_cupy_compiler_options(self._options) + added
        if self._backend == "nvcc":
            cubin, symbols = compiler.compile_using_nvcc(self._code, options, capability), {}
        else:
            cubin, symbols = compiler.compile_using_nvrtc(self._code, options, name_expressions=self._names or None)
        if not cubin.startswith(b"\x7fELF"):
            return None
        # nvcc has its own copies of the other headers that CuPy names.
        headers = f"-I{Path(cupy.__file__).parent / '_core' / 'include'}"
        return RawSource(self._code, (*self._options, *added, headers), f"sm_{capability}", cubin, dict(symbols or {}))


class _Launcher:
    def __init__(self, source: _Source, name: str) -> None:
        self._source, self._name = source, name
        self._kernels: dict[str, Any] = {}
        self._choices: dict[Hashable, Callable[..., None] | None] = {}
        self._is_told = False

    def tries(self, original: Any, grid: Any, block: Any, args: Any, options: dict[str, Any]) -> bool:
        """Launches a variant, if one takes the launch. CuPy has its own words for a call that is malformed."""
        if not (isinstance(grid, tuple) and isinstance(block, tuple) and isinstance(args, tuple)):
            return False
        if options and not options.keys() <= _CALL_OPTIONS:
            return False
        shared_bytes, device = options.get("shared_mem", 0), cupy.cuda.runtime.getDevice()
        key = grid, block, shared_bytes, device, *map(_identity, args)
        try:
            chosen = self._choices[key]
        except TypeError:  # A side is an array, which has no hash.
            return False
        except KeyError:
            if not (0 < len(grid) < 4 and 0 < len(block) < 4):
                return False
            if len(self._choices) >= _MOST_REMEMBERED:
                self._choices.clear()
            launch = Launch(_sides(grid), _sides(block), shared_bytes, tuple(map(_argument, args)))
            chosen = self._choices[key] = self._choose(original, launch, device)
        if chosen:
            chosen(**options)
        return chosen is not None

    def _choose(self, original: Any, launch: Launch, device: int) -> Callable[..., None] | None:
        try:
            # This compiles the original, so that its errors come first.
            if math.prod(launch.block) > original.max_threads_per_block:
                raise UnmetError("CUDA accepts the block for the original")
            entry = self._source.entry(device)
            unmet = UnmetError("the plan has one")
            for variant in entry["kernels"].get(self._name, []):
                try:
                    return self._bind(variant["code"], tuple(entry["options"]), rewritten(variant, launch))
                except UnmetError as error:
                    unmet = error
            raise unmet
        except UnmetError as error:
            self._explain(launch, str(error))
            return None

    def _bind(self, code: str, options: tuple[str, ...], launch: Launch) -> Callable[..., None]:
        if code not in self._kernels:
            self._kernels[code] = cupy.RawKernel(code, "candidate", options)
        values = tuple(numpy.frombuffer(one.data, f"u{len(one.data)}")[0] for one in launch.arguments)
        return partial(self._kernels[code], launch.grid, launch.block, values)

    def _explain(self, launch: Launch, requirement: str) -> None:
        if not self._is_told and _is_set("WARPSMITH_EXPLAIN"):
            grid, block = ("x".join(map(str, sides)) for sides in (launch.grid, launch.block))
            where = f"{self._name} ran as written on grid {grid}, block {block}"
            print(f"warpsmith: {where}: its rewrite requires that {requirement}", file=sys.stderr)
        self._is_told = True


class RawKernel(cupy.RawKernel):
    """CuPy's, with the further option `plan`."""

    def __init__(self, code: str, name: str, *args: Any, plan: PlanPath = None, **kwargs: Any) -> None:
        super().__init__(code, name, *args, **kwargs)
        self._launcher = _Launcher(_Source(self, name, plan, _is_plain(args[2:], kwargs)), name)

    def __call__(self, grid: Any, block: Any, args: Any, **kwargs: Any) -> None:
        # CuPy pickles its own part alone.
        launcher = getattr(self, "_launcher", None)
        if not launcher or not launcher.tries(self, grid, block, args, kwargs):
            super().__call__(grid, block, args, **kwargs)


class _ModuleKernel:
    """Stands for a kernel that CuPy has made, whose attributes it passes through."""

    def __init__(self, kernel: Any, launcher: _Launcher) -> None:
        vars(self).update(_kernel=kernel, _launcher=launcher)

    def __call__(self, grid: Any, block: Any, args: Any, **kwargs: Any) -> None:
        if not self._launcher.tries(self._kernel, grid, block, args, kwargs):
            self._kernel(grid, block, args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._kernel, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._kernel, name, value)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._kernel.__reduce_ex__(protocol)


class RawModule(cupy.RawModule):
    """CuPy's, with the further option `plan`."""

    def __init__(self, code: str | None = None, *, plan: PlanPath = None, **kwargs: Any) -> None:
        super().__init__(code=code, **kwargs)
        self._source = _Source(self, "module", plan, _is_plain((), kwargs))
        self._launchers: dict[str, _Launcher] = {}

    def get_function(self, name: str) -> Any:
        kernel = super().get_function(name)
        if not hasattr(self, "_source"):
            return kernel
        return _ModuleKernel(kernel, self._launchers.setdefault(name, _Launcher(self._source, name)))
