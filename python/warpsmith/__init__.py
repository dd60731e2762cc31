"""A source-to-source optimizer for CUDA. `warpsmith.torch` and `warpsmith.cupy` build and run kernels from a plan."""

from warpsmith._files import cmake_dir, executable, find_plan

__all__ = ["cmake_dir", "executable", "find_plan"]
