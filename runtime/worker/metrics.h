// Which hardware metrics make up Counters, how to collect them on one chip, and how to read them back.
#pragma once

#include "runtime/replay/results.h"

#include <cupti_profiler_host.h>
#include <memory>

namespace warpsmith::runtime {

class Metrics {
public:
  /// Leaves out those that the chip lacks. `availability` is CUPTI's image of the counters that are free to use.
  Metrics(const char *chip, const std::vector<std::uint8_t> &availability);

  std::vector<const char *> names() const;
  const std::vector<std::uint8_t> &configuration() const { return configuration_; }

  /// Evaluates one kernel of a counter data image.
  Counters evaluate(const std::vector<std::uint8_t> &image, size_t range) const;

  struct Metric;

private:
  std::shared_ptr<CUpti_Profiler_Host_Object> host_;
  std::vector<const Metric *> supported_;
  std::vector<std::uint8_t> configuration_;
};

} // namespace warpsmith::runtime
