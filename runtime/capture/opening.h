// Keeps the order and the arguments of each kernel's first launches, which show how a loop goes round.
#pragma once

#include "runtime/capture/manifest.h"

#include <map>

namespace warpsmith::runtime {

class Opening {
public:
  /// Of each kernel, and of all together.
  static constexpr unsigned kMostOfOne = 40, kMostOfAll = 600;

  void note(const std::string &kernel, const CapturedLaunch &launch) {
    if (++counts_[kernel] <= kMostOfOne && launches.size() < kMostOfAll) launches.push_back({kernel, made_, launch});
    ++made_;
  }

  std::vector<OrderedLaunch> launches;

private:
  std::map<std::string, std::uint64_t> counts_;
  std::uint64_t made_ = 0;
};

} // namespace warpsmith::runtime
