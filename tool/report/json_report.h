// The report as JSON. docs/command-line.md describes the fields.
#pragma once

#include "tool/report/report.h"

namespace warpsmith::tool {

/// Bytes that are not UTF-8 become U+FFFD.
std::string toJson(const Report &report);

} // namespace warpsmith::tool
