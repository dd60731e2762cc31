// Carrying out a request.
#pragma once

#include "tool/cli/command_line.h"
#include "tool/session/session.h"

namespace warpsmith::tool {

struct Result {
  /// For standard output.
  std::string text;
  int status = 0;
};

/// Throws Error or UsageError.
Result carryOut(const Request &request, const Services &services);

} // namespace warpsmith::tool
