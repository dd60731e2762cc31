cmake_minimum_required(VERSION 3.25)
set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "The GPUs to build for")
project(edges LANGUAGES CUDA)

add_executable(edges src/main.cu src/smooth.cu src/edges.cu)
target_include_directories(edges PRIVATE include ../..)

find_package(warpsmith REQUIRED)
warpsmith_optimize(edges PLAN warpsmith.plan.json ARGS reps=1)
