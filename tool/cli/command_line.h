// From the program's arguments to a request.
#pragma once

#include "tool/session/options.h"

namespace warpsmith::tool {

enum class Action : uint8_t { Print, Optimize, Analyze, Capture, Rewrites, Doctor };

struct Request {
  Action action = Action::Print;
  Options options;
  /// For Capture: the program and its arguments.
  std::vector<std::string> program;
  /// For Print: the help or the version.
  std::string text;
  bool verbose = false;
};

/// `arguments` excludes the program's name. Throws UsageError.
Request parseCommandLine(const std::vector<std::string> &arguments);

} // namespace warpsmith::tool
