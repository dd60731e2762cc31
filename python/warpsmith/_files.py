"""Where the tool and the user's plan are."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

PLAN_NAME = "warpsmith.plan.json"
_HERE = Path(__file__).resolve().parent


def executable() -> Path:
    """The compiled tool: the wheel's own, or for a checkout the one on PATH."""
    own = _HERE / "bin" / "warpsmith"
    return own if own.exists() else Path(shutil.which("warpsmith") or own).resolve()


def cmake_dir() -> Path:
    """The value for `warpsmith_DIR`, where CMake does not find the package by itself."""
    return executable().parent.parent / "lib" / "cmake" / "warpsmith"


def find_plan(beside: Path | None = None) -> Path | None:
    """$WARPSMITH_PLAN, or else the nearest warpsmith.plan.json in or above `beside`, or then the current folder."""
    if named := os.environ.get("WARPSMITH_PLAN"):
        return Path(named).absolute() if Path(named).exists() else None
    starts = [start.absolute() for start in (beside, Path()) if start]
    plans = (folder / PLAN_NAME for start in starts for folder in (start, *start.parents))
    return next((plan for plan in plans if plan.exists()), None)
