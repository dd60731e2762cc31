"""Build, run and compare the programs of a suite on a GPU."""

from __future__ import annotations

import math
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
FLAGS = ["-O3", "-arch=sm_90", f"-I{EXAMPLES}"]
TOLERANCE = 1e-4  # of the result's largest magnitude


class Failure(Exception):
    pass


def call(
    command: list[str], timeout: float = 300, folder: Path | None = None, variables: dict[str, str] | None = None
) -> str:
    """Return what it printed, errors last."""
    name = Path(command[0]).name
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | (variables or {}),
            timeout=timeout,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    except subprocess.TimeoutExpired as error:
        raise Failure(f"{name} took over {timeout:.0f} s") from error
    except OSError as error:
        raise Failure(str(error)) from error
    if done.returncode != 0:
        raise Failure(f"{name} exited {done.returncode}: {(done.stdout + done.stderr).strip()[-300:]}")
    return done.stdout + done.stderr


def difference(expected: Path, actual: Path, kind: str, exact: bool) -> str | None:
    """Say how two result files differ by more than the numerics level allows."""
    want, got = expected.read_bytes(), actual.read_bytes()
    if want == got:
        return None
    if exact or kind == "int" or len(want) != len(got):
        return "result differs"
    import numpy as np

    dtype = {"u8": np.uint8, "f32": np.float32, "f64": np.float64}[kind]
    a, b = (np.frombuffer(data, dtype).astype(np.float64) for data in (want, got))
    finite = np.isfinite(a)
    if not np.array_equal(a[~finite], b[~finite], equal_nan=True):
        return "infinities or NaNs differ"
    error = np.abs(a[finite] - b[finite]).max(initial=0)
    allowed = 1 if kind == "u8" else TOLERANCE * np.abs(a[finite]).max(initial=0)
    return None if error <= allowed else f"error {error:.3g} exceeds {allowed:.3g}"


def geometric_mean(values: list[float]) -> float:
    return math.exp(sum(map(math.log, values)) / len(values)) if values else math.nan


def card() -> str:
    return call(["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]).strip()


def milliseconds(program: Path | str, arguments: list[str]) -> float:
    """Run a program, and read its own stopwatch."""
    lap = re.search(r"^time_ms (\S+)", call([str(program), *arguments], 120), re.MULTILINE)
    if not lap:
        raise Failure(f"{Path(program).name} {arguments} printed no time")
    return float(lap[1])
