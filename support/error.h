// Source locations, and the failures that end a command.
#pragma once

#include <stdexcept>
#include <string>

namespace warpsmith {

struct Location {
  std::string file;
  unsigned line = 0;
  unsigned column = 0;

  /// `file:line:col`, or as much of it as is known.
  std::string text() const {
    return line == 0 ? file : file + ":" + std::to_string(line) + ":" + std::to_string(column);
  }
};

/// Why something was not done, and the source that stood in the way.
struct Reason {
  std::string text;
  Location location;
};

/// A failure whose message is written for the user.
class Error : public std::runtime_error {
public:
  explicit Error(const std::string &message, Location where = {})
      : std::runtime_error(message), location(std::move(where)) {}

  Location location;
};

} // namespace warpsmith
