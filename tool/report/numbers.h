// Numbers as people read them.
#pragma once

#include "support/text.h"

#include <algorithm>
#include <cmath>
#include <iomanip>

namespace warpsmith::tool {

inline std::string decimal(double value, int places) { return concat(std::fixed, std::setprecision(places), value); }

/// At least three significant digits, and never an exponent.
inline std::string significant(double value) {
  if (value <= 0 || !std::isfinite(value)) return concat(value);
  return decimal(value, std::clamp(2 - static_cast<int>(std::floor(std::log10(value))), 0, 6));
}

/// As in "1 kernel" and "2 kernels".
inline std::string counted(size_t count, std::string_view singular, std::string_view ending = "s") {
  return concat(count, " ", singular, count == 1 ? "" : ending);
}

} // namespace warpsmith::tool
