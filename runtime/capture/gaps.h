// How long the GPU had no kernel to run before each kernel's runs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace warpsmith::runtime {

class Gaps {
public:
  /// In nanoseconds, and in the order of the runs.
  void note(const std::string &kernel, std::uint64_t start, std::uint64_t end) {
    std::vector<std::uint64_t> &own = gaps_[kernel];
    if (idleSince_ > 0 && own.size() < kMostOfOne) own.push_back(start - std::min(start, idleSince_));
    idleSince_ = std::max(idleSince_, end);
  }

  /// The median, which snapshots and the work between loops do not sway. It is 0 if there is none.
  double msBefore(const std::string &kernel) const {
    const auto found = gaps_.find(kernel);
    if (found == gaps_.end() || found->second.empty()) return 0;
    std::vector<std::uint64_t> own = found->second;
    const auto middle = own.begin() + std::ssize(own) / 2;
    std::ranges::nth_element(own, middle);
    return static_cast<double>(*middle) / 1e6;
  }

private:
  static constexpr size_t kMostOfOne = 1000;

  std::map<std::string, std::vector<std::uint64_t>> gaps_;
  std::uint64_t idleSince_ = 0;
};

} // namespace warpsmith::runtime
