"""Drop-ins for torch.utils.cpp_extension that compile CUDA sources as a plan rewrites them.

With no plan yet, they build just what PyTorch's own would.
"""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from torch.utils import cpp_extension
from torch.utils.cpp_extension import CppExtension, CUDAExtension

from warpsmith._files import executable, find_plan

__all__ = ["BuildExtension", "CUDAExtension", "CppExtension", "load", "load_inline"]

PlanPath = str | os.PathLike[str] | None


def _launcher(plan: PlanPath, strict: bool, beside: Path | None = None) -> list[str]:
    """The words that go before nvcc, of which the last is the plan. There are none if it has not been made yet."""
    found = Path(plan).absolute() if plan else find_plan(beside)
    if found and found.exists():
        return [str(executable()), "nvcc", *["--strict"] * strict, "--plan", str(found)]
    if strict:
        raise FileNotFoundError(f"there is no plan {found or 'warpsmith.plan.json'}; make it with 'warpsmith tune'")
    return []


@contextmanager
def _through(launcher: list[str]) -> Iterator[None]:
    if not launcher or not cpp_extension.CUDA_HOME:
        yield
        return
    nvcc = shlex.split(os.environ.get("PYTORCH_NVCC", "")) or [str(Path(cpp_extension.CUDA_HOME, "bin", "nvcc"))]
    before = os.environ.get("PYTORCH_NVCC")
    # PyTorch pastes this into a ninja file.
    os.environ["PYTORCH_NVCC"] = shlex.join([*launcher, nvcc[-1]]).replace("$", "$$")
    try:
        yield
    finally:
        del os.environ["PYTORCH_NVCC"]
        if before is not None:
            os.environ["PYTORCH_NVCC"] = before


def _callers_folder() -> Path:
    return Path(sys._getframe(2).f_code.co_filename).parent


class BuildExtension(cpp_extension.BuildExtension):
    """PyTorch's, with the further options `plan` and `strict` for `with_options`."""

    def __init__(self, *args: Any, plan: PlanPath = None, strict: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._plan, self._strict = plan, strict

    def build_extensions(self) -> None:
        launcher = _launcher(self._plan, self._strict)
        # ninja knows what is up to date, and setuptools would not ask it if only the plan is new or gone.
        if self.use_ninja:
            self.force = True
        for extension in self.extensions:
            extension.depends += launcher[-1:]
        set_executable = self.compiler.set_executable

        def set_launcher(key: str, value: Any) -> None:
            is_nvcc = isinstance(value, list) and Path(value[0]).name == "nvcc"
            set_executable(key, [*launcher, *value] if is_nvcc else value)

        # Without ninja, PyTorch names nvcc to the compiler object for each source.
        self.compiler.set_executable = set_launcher
        with _through(launcher):
            super().build_extensions()


def load(*args: Any, plan: PlanPath = None, strict: bool = False, **kwargs: Any) -> Any:
    """torch.utils.cpp_extension.load, from the plan."""
    with _through(_launcher(plan, strict, _callers_folder())):
        return cpp_extension.load(*args, **kwargs)


def load_inline(*args: Any, plan: PlanPath = None, strict: bool = False, **kwargs: Any) -> Any:
    """torch.utils.cpp_extension.load_inline, from the plan."""
    with _through(_launcher(plan, strict, _callers_folder())):
        return cpp_extension.load_inline(*args, **kwargs)
