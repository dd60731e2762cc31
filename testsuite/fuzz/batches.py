"""What the fuzzers share: their common options, their folders, and the run over batches of seeds."""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


def parser_for(description: str, noun: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("first", type=int, help=f"the number of the first {noun}, which is also its seed")
    parser.add_argument("count", type=int, nargs="?", default=1, help=f"how many {noun}s to try")
    parser.add_argument("--build", type=Path, default=HERE.parent.parent / "build", help="the build folder")
    parser.add_argument("--jobs", type=int, default=1)
    return parser


def fresh_folder(options: argparse.Namespace, kind: str, numbers: range) -> Path:
    """Runs go on side by side, so all that tells two of them apart is in the name."""
    planted = "-planted" if getattr(options, "plant", None) else ""
    folder: Path = options.build / "testsuite" / "fuzz" / f"{kind}{planted}-{numbers[0]}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def run_batches(options: argparse.Namespace, size: int, check: Callable[[range], Counter[str]]) -> Counter[str]:
    """Print the sum of what `check` counts in each batch, and return it."""
    end = options.first + options.count
    batches = [range(start, min(start + size, end)) for start in range(options.first, end, size)]
    with ThreadPoolExecutor(options.jobs) as pool:
        tally = sum(pool.map(check, batches), Counter[str]())
    for what in sorted({"findings", *tally}):
        print(f"{tally[what]:6} {what}")
    return tally


def edit_plan(plan: Path, part: str, edit: Callable[[dict[str, Any]], None]) -> None:
    """Change each of its "loops" or "chains", and give it the checksum to match."""
    content = json.loads(plan.read_text())
    for source in content["sources"]:
        for entry in source.get(part, []):
            edit(entry)
        del source["checksum"]
        text = json.dumps(source, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        source["checksum"] = hashlib.sha256(text.encode()).hexdigest()[:16]
    plan.write_text(json.dumps(content))


def call(command: list[str | Path], **variables: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        command, env=os.environ | {"WARPSMITH_CHECK_IR": "1"} | variables, capture_output=True, text=True, timeout=500
    )
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} exited {done.returncode}\n{done.stderr[:3000]}")
    return done
