"""lit's configuration. The paths come from the lit.site.cfg.py that CMake writes; run lit on that folder."""

import os
import shlex
import shutil
from pathlib import Path

import lit.formats

config.name = "warpsmith"
config.test_format = lit.formats.ShTest()
config.suffixes = [".cu", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(Path(__file__).parent)

# warpsmith, cpu-nvcc, nvcc, FileCheck, not and split-file are all found by name.
config.environment["PATH"] = os.pathsep.join([*config.tool_folders, os.environ["PATH"]])
config.environment["WARPSMITH_CHECK_IR"] = "1"
root = Path(__file__).parents[2]
config.substitutions += [
    ("%warpsmith", "warpsmith"),
    ("%cpu-nvcc", "cpu-nvcc"),
    ("%{path}", config.environment["PATH"]),
    ("%examples", shlex.quote(str(root / "examples"))),
    ("%build", shlex.quote(config.build_folder)),
    ("%testsuite", shlex.quote(str(root / "testsuite"))),
]
if shutil.which("chromium"):
    config.available_features.add("chromium")
# apt installs them, and the toolchain from conda-forge lacks them.
if Path("/usr/include/eigen3").is_dir() and Path("/usr/include/glm").is_dir():
    config.available_features.add("eigen-and-glm")
