// Everything that goes to standard error: diagnostics, progress and the verbose log.
#pragma once

#include "support/error.h"

#include <chrono>
#include <iosfwd>
#include <mutex>
#include <string_view>
#include <vector>

namespace warpsmith::tool {

using Clock = std::chrono::steady_clock;

/// Thread-safe.
class Console {
public:
  /// `columns` is the terminal's width, or 0 if `stream` is not one.
  Console(std::ostream &stream, size_t columns, bool verbose) : stream_(stream), columns_(columns), verbose_(verbose) {}

  void error(std::string_view text, const Location &where = {});
  void warning(std::string_view text, const Location &where = {});
  void note(std::string_view text, const Location &where = {});

  /// Replaces the previous progress on a terminal, and is a line of its own elsewhere.
  void progress(std::string_view text);
  /// Progress that comes too often to deserve a line of its own.
  void tick(std::string_view text);
  void clearProgress();

  /// A line of the verbose log, after the seconds since the start.
  void log(std::string_view text);

  std::vector<Reason> warnings() const;

private:
  void diagnose(std::string_view level, std::string_view text, const Location &where);
  void printLine(std::string_view line);

  std::ostream &stream_;
  size_t columns_;
  bool verbose_;
  Clock::time_point start_ = Clock::now();
  mutable std::mutex mutex_;
  bool progressShown_ = false;
  std::vector<Reason> warnings_;
};

/// Logs how long it lived.
class Phase {
public:
  Phase(Console &console, std::string name) : console_(console), name_(std::move(name)) {}
  ~Phase();
  Phase(const Phase &) = delete;
  Phase &operator=(const Phase &) = delete;

private:
  Console &console_;
  std::string name_;
  Clock::time_point start_ = Clock::now();
};

} // namespace warpsmith::tool
