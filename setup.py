"""Puts the portable build of the tool into the Python package."""

import platform
import re
import subprocess
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent


class BuildWithTool(build_py):
    def run(self) -> None:
        super().run()
        subprocess.run([ROOT / "scripts" / "stage", Path(self.build_lib, "warpsmith").absolute()], check=True)


class PortableWheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", f"manylinux_2_28_{platform.machine()}"


class BinaryDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(
    version=re.findall(r"project\(warpsmith VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0],
    distclass=BinaryDistribution,
    cmdclass={"build_py": BuildWithTool, "bdist_wheel": PortableWheel},
    options={"build": {"build_base": "build-portable/python"}},
)
