// Applies schedules to the kernels in kernels/, on launches that give arguments by name.
#pragma once

#include "rewriters/pipeline/variant.h"

#include <gmock/gmock.h>

namespace warpsmith::rewrite::test {

using enum Rewrite;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// Every pointer leads to an allocation of its own, unless `pointers` says otherwise.
struct Launch {
  std::array<uint32_t, 3> grid;
  std::array<uint32_t, 3> block;
  std::map<std::string, int64_t> integers;
  /// The parameter whose allocation a pointer leads into, and how many bytes in.
  std::map<std::string, std::pair<std::string, int64_t>> pointers;
  uint64_t sharedBytes = 0;
  uint64_t allocationBytes = uint64_t{1} << 35;
  /// Gives the first elements of float buffers, by their names, in place of random whole numbers.
  std::map<std::string, std::vector<float>> contents;

  Launch with(const std::string &name, int64_t value) const;
  Launch pointing(const std::string &name, const std::string &into, int64_t bytes = 0) const;
  Launch shifted(const std::string &name, int64_t bytes) const { return pointing(name, name, bytes); }
  Launch holding(const std::string &name, std::vector<float> values) const;
  Launch on(std::array<uint32_t, 3> newGrid, std::array<uint32_t, 3> newBlock) const;
};

/// Blocks of 256 threads that cover `n` elements. All of these have a radius `r` of 2, and `c` = 3 channels.
Launch line(int64_t n = 1 << 20);
/// Blocks of 32 x 8 threads that cover `w` x `h` pixels, with `pitch` = 4 * w; `n` is 1024.
Launch image(int64_t w = 1024, int64_t h = 512);
/// The same pixels, with a thread for each in a line.
Launch flatImage(int64_t w = 1024, int64_t h = 512);

const ir::Kernel &kernelNamed(const std::string &name);
/// Throws if there is none.
std::vector<std::string> kernelsStartingWith(const std::string &prefix);
ir::Sample sampleOf(const ir::Kernel &kernel, const Launch &launch);

inline constexpr const char *kSame = "the same results";

/// A schedule with every rewrite but those that take the place of the core ones' way of moving data.
Schedule everything(std::array<int, 3> tile);

class Rewritten {
public:
  Rewritten(const std::string &kernel, const Launch &launch, const Schedule &schedule);

  /// The rewrite's parameters, or "declined: " and the reason.
  std::string outcome(Rewrite rewrite) const;
  /// The source line that the reason points to.
  std::string declinedAt(Rewrite rewrite) const;

  std::string code() const;
  /// The code of the threads that have a whole tile, and that of the others.
  std::string interior() const;
  std::string border() const;
  std::string launcher() const;

  std::optional<ConcreteLaunch> launchOn(const Launch &launch) const;
  bool accepts(const Launch &launch) const { return launchOn(launch).has_value(); }
  /// What the launcher passes for a parameter of the new kernel.
  int64_t argument(const std::string &name, const Launch &launch) const;

  /// Runs both kernels on a small launch. The answer is kSame, or else what went wrong. With a tolerance,
  /// memory is taken as floats, each of which may be off by that share of the largest.
  std::string compareOn(const Launch &launch, double tolerance = 0) const;

  const ir::Kernel &original;
  Variant variant;
};

} // namespace warpsmith::rewrite::test
