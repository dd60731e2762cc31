"""The example extension, from its source to a tuned build, as far as that goes with no GPU."""

import shutil

from scratch import ROOT, InScratchFolder


class Extension(InScratchFolder):
    def build(self) -> bytes:
        self.call("python", "setup.py", "build_ext", "--inplace", TORCH_CUDA_ARCH_LIST="9.0")
        return next(self.folder.glob("rows*.so")).read_bytes()

    def test_is_built_from_the_plan_once_there_is_one(self) -> None:
        shutil.copytree(ROOT / "examples" / "projects" / "torch_rows", self.folder, dirs_exist_ok=True)
        self.assertNotIn(b"centre_rows_fast", self.build())
        said = self.call("warpsmith", "tune", "--no-gpu")
        self.assertIn("4 of 4 kernels rewritten", said)
        self.assertIn("from warpsmith.torch", said)
        built = self.build()
        self.assertIn(b"centre_rows_fast", built)
        self.assertIn(b"no graph is recorded", built)
        self.call(
            "python", "-c", "import glob, torch; torch.ops.load_library(*glob.glob('rows*.so')); torch.ops.rows.centre"
        )

    def test_strict_needs_a_plan(self) -> None:
        script = (
            "from warpsmith.torch import load\ntry: load('x', ['x.cu'], strict=True)\nexcept OSError as e: print(e)"
        )
        self.assertIn("there is no plan", self.call("python", "-c", script))
