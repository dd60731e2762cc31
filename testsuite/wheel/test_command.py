"""The installed command and CMake package, with CUDA 13 and with CUDA 12."""

import os
import re
import shutil
from pathlib import Path

import warpsmith
from scratch import ROOT, InScratchFolder


class Command(InScratchFolder):
    def test_is_small_and_asks_little_of_the_system(self) -> None:
        (wheel,) = (ROOT / "dist").glob("warpsmith-*-manylinux_2_28_*.whl")
        self.assertLess(wheel.stat().st_size, 60e6)
        package = Path(warpsmith.__file__).parent
        self.assertTrue((package / "py.typed").exists())
        for binary in (warpsmith.executable(), *package.glob("lib/warpsmith/*warpsmith*")):
            headers = self.call("objdump", "--private-headers", binary)
            self.assertLessEqual(max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))), 28, binary)
            self.assertNotRegex(
                headers, r"RPATH|RUNPATH|NEEDED +(?!(lib(c|m|dl|rt|pthread|cuda)\.|ld-linux))\S", binary
            )

    def test_optimizes_with_the_same_result(self) -> None:
        for name in ("gradient.cu", "workload.h"):
            shutil.copy(ROOT / "examples" / name, self.folder)
        self.call("warpsmith", "doctor")
        said = self.call("warpsmith", "optimize", "gradient.cu", "-o", "fast.cu", "--no-gpu", "--force", "coarsen")
        self.assertIn("1 of 1 kernel rewritten", said)
        for name in ("gradient", "fast"):
            self.call(os.environ["CPU_NVCC"], f"{name}.cu", "-o", name)
            self.call(f"./{name}", "reps=1", "width=256", "height=96", f"out={name}.bin")
        self.assertEqual((self.folder / "gradient.bin").read_bytes(), (self.folder / "fast.bin").read_bytes())

    def test_cmake_finds_it(self) -> None:
        project = "project(p NONE)\nfind_package(warpsmith REQUIRED)\n"
        project += "get_target_property(tool warpsmith::warpsmith IMPORTED_LOCATION)\nmessage(${tool})\n"
        (self.folder / "CMakeLists.txt").write_text(project)
        self.assertIn(str(warpsmith.executable()), self.call("cmake", "-Wno-dev", "-B", "build"))

    def test_works_with_cuda_12(self) -> None:
        path = f"{os.environ['CUDA_12']}/bin:{os.environ['PATH']}"
        self.assertRegex(self.call("warpsmith", "doctor", PATH=path), r"(?s)nvcc +12\.4.*NVRTC +works")
        flags = ["-arch=sm_90", f"-I{ROOT / 'examples'}"]
        for source, forced in (
            ("examples/softmax.cu", "texture"),
            ("examples/statistics.cu", "fuse-kernels"),
            ("testsuite/programs/half_layers.cu", "coarsen"),
            ("testsuite/gpu/programs/real_memory.cu", "coarsen"),
        ):
            with self.subTest(source):
                optimize = ["warpsmith", "optimize", str(ROOT / source), "-o", "out.cu", "--no-gpu", "--force", forced]
                said = self.call(*optimize, "--", *flags, PATH=path)
                self.assertNotIn("final check", said)
                self.assertRegex(said, r"wrote out.cu: [1-9]")
                self.call("nvcc", *flags, f"-I{(ROOT / source).parent}", "-c", "out.cu", PATH=path)
        for output in (ROOT / "examples").glob("*.opt.cu"):
            self.call("nvcc", *flags, "-c", output, PATH=path)
