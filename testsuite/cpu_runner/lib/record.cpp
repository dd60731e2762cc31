#include "testsuite/cpu_runner/lib/record.h"

#include "runtime/capture/opening.h"
#include "testsuite/cpu_runner/lib/common.h"
#include "testsuite/cpu_runner/lib/memory.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <fstream>

namespace cpu_runner {
namespace {

namespace runtime = warpsmith::runtime;

/// A local type is mangled as Z <function> E <type>, where a function with C linkage is only a length and a name.
std::string mangledName(const Kernel &kernel) {
  std::string tag = kernel.tag.name();
  size_t begin = tag.find('Z') + 1;
  std::string function = tag.substr(begin, tag.rfind("E12CpuRunnerTag") - begin);
  size_t digits = 0;
  if (std::isdigit(function[0]))
    if (size_t length = std::stoul(function, &digits); digits + length == function.size())
      return function.substr(digits);
  return "_Z" + function;
}

/// Pointers are found by value, as in a capture on a GPU.
void findPointers(runtime::Argument &argument, runtime::CapturedLaunch &launch) {
  for (uint32_t at = 0; at + sizeof(void *) <= argument.bytes.size(); at += sizeof(void *)) {
    std::optional<Allocation> found = allocationAt(argument.addressAt(at));
    if (!found) continue;
    argument.pointers.push_back(at);
    runtime::Allocation allocation{found->address, found->bytes};
    if (std::ranges::count(launch.allocations, allocation) == 0) launch.allocations.push_back(allocation);
  }
}

runtime::CapturedLaunch describe(const Kernel &kernel, const Configuration &configuration) {
  auto [grid, block, sharedBytes, stream] = configuration;
  runtime::CapturedLaunch launch{{grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, uint32_t(sharedBytes)};
  size_t end = 0;
  for (const Argument &given : kernel.arguments) {
    size_t offset = (end + given.alignment - 1) / given.alignment * given.alignment;
    end = offset + given.size;
    const auto *bytes = static_cast<const uint8_t *>(given.data);
    runtime::Argument argument{uint32_t(offset), {bytes, bytes + given.size}};
    findPointers(argument, launch);
    launch.arguments.push_back(std::move(argument));
  }
  return launch;
}

std::vector<uint8_t> bytesWithoutPointers(const runtime::Argument &argument) {
  std::vector<uint8_t> bytes = argument.bytes;
  for (uint32_t at : argument.pointers) std::fill_n(bytes.begin() + at, sizeof(void *), 0);
  return bytes;
}

bool standsFor(const runtime::CapturedLaunch &a, const runtime::CapturedLaunch &b) {
  return a.grid == b.grid && a.block == b.block && a.sharedBytes == b.sharedBytes &&
         std::ranges::equal(a.arguments, b.arguments, {}, bytesWithoutPointers, bytesWithoutPointers);
}

/// Is written when the program ends.
struct Manifest : runtime::Capture {
  runtime::Opening first;

  ~Manifest() {
    try {
      opening = first.launches;
      std::filesystem::create_directories(folder);
      runtime::writeCapture(*this);
    } catch (const std::exception &error) {
      fail(error.what());
    }
  }
};

void capture(const char *folder, const std::string &name, runtime::CapturedLaunch launch) {
  // A pivot makes each launch different.
  constexpr size_t kMostLaunches = 8;
  static Manifest manifest{{folder}};
  manifest.first.note(name, launch);
  auto kernel = std::ranges::find(manifest.kernels, name, &runtime::CapturedKernel::name);
  if (kernel == manifest.kernels.end()) kernel = manifest.kernels.insert(kernel, {name});
  ++kernel->count;
  auto same = std::ranges::find_if(kernel->launches, [&](const auto &known) { return standsFor(known, launch); });
  if (same != kernel->launches.end())
    ++same->count;
  else if (kernel->launches.size() < kMostLaunches)
    kernel->launches.push_back(std::move(launch));
}

} // namespace

void record(const Kernel &kernel, const Configuration &configuration) {
  if (const char *log = std::getenv("CPU_RUNNER_LOG"))
    if (!(std::ofstream(log, std::ios::app) << mangledName(kernel) << '\n' << std::flush))
      fail(std::string("cannot write ") + log);
  if (const char *folder = std::getenv("CPU_RUNNER_CAPTURE"))
    capture(folder, mangledName(kernel), describe(kernel, configuration));
}

} // namespace cpu_runner
