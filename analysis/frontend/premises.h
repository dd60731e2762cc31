// What code that was generated from a file takes for granted about the build that compiles it.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

namespace warpsmith::frontend {

struct MacroDefinition {
  /// As in "(x, y)"; empty for a macro that takes none.
  std::string parameters;
  std::string body;
};

/// The texts are valid at the end of the file.
struct Premises {
  /// Expressions of the preprocessor that hold.
  std::set<std::string> conditions;
  std::map<std::string, MacroDefinition> macros;
  /// Constant expressions that hold, each with the name that it is about.
  std::map<std::string, std::string> constants;
  /// Types as the source names them, each with the one that it is.
  std::map<std::string, std::string> types;
  /// Expressions that hold, but that the language does not count as constant.
  std::set<std::string> values;
  /// Whether the constants and types hold only where device code is compiled.
  bool dependsOnSide = false;
  bool dependsOnTarget = false;

  /// Whether there is more, such as the body of a header's function, that the language has no way to compare.
  bool isOpaque = false;
  /// The headers that hold that.
  std::set<std::filesystem::path> headers;
};

} // namespace warpsmith::frontend
