from setuptools import setup
from torch.utils.cpp_extension import CUDAExtension
from warpsmith.torch import BuildExtension

setup(name="rows", ext_modules=[CUDAExtension("rows", ["rows.cu"])], cmdclass={"build_ext": BuildExtension})
