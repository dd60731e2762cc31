// From the program's arguments to a request.
#pragma once

#include "tool/project/project.h"

namespace warpsmith::tool {

enum class Action : uint8_t { Print, Tune, Part, Optimize, Analyze, Capture, Apply, Nvcc, Rewrites, Doctor };

struct Request {
  Action action = Action::Print;
  Options options;
  /// For Optimize: all of them. Options::source is the first, and with several, Options::output is a folder.
  std::vector<std::filesystem::path> sources;
  /// A compilation database, or its folder; empty if there is none.
  std::filesystem::path database;
  /// For Capture, the program and its arguments. For Nvcc and Part, all that follows the command.
  std::vector<std::string> program;
  Project project;
  /// For Print: the help or the version.
  std::string text;
  bool verbose = false;
};

/// `arguments` excludes the program's name. Throws UsageError.
Request parseCommandLine(const std::vector<std::string> &arguments);

} // namespace warpsmith::tool
