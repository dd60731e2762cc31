// On a terminal the progress line has no newline, and is erased before anything else is written.
#include "tool/report/console.h"

#include "support/text.h"
#include "tool/report/numbers.h"

#include <iomanip>

namespace warpsmith::tool {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

std::string secondsSince(Clock::time_point start) {
  return decimal(std::chrono::duration<double>(Clock::now() - start).count(), 2);
}

} // namespace

void Console::error(std::string_view text, const Location &where) { diagnose("error", text, where); }

void Console::warning(std::string_view text, const Location &where) {
  diagnose("warning", text, where);
  const std::lock_guard lock(mutex_);
  warnings_.push_back({std::string(text), where});
}

void Console::note(std::string_view text, const Location &where) { diagnose("note", text, where); }

void Console::progress(std::string_view text) {
  if (verbose_)
    log(text);
  else if (columns_ == 0)
    printLine(concat("warpsmith: ", text));
  else
    tick(text);
}

void Console::tick(std::string_view text) {
  if (verbose_ || columns_ == 0) return;
  const std::lock_guard lock(mutex_);
  // A line that wraps cannot be erased.
  stream_ << concat(kEraseLine, text.substr(0, columns_ - 1)) << std::flush;
  progressShown_ = true;
}

void Console::clearProgress() {
  const std::lock_guard lock(mutex_);
  if (progressShown_) stream_ << kEraseLine << std::flush;
  progressShown_ = false;
}

void Console::log(std::string_view text) {
  if (verbose_) printLine(concat("[", std::setw(6), secondsSince(start_), "] ", text));
}

std::vector<Reason> Console::warnings() const {
  const std::lock_guard lock(mutex_);
  return warnings_;
}

void Console::diagnose(std::string_view level, std::string_view text, const Location &where) {
  printLine(concat(where.file.empty() ? "warpsmith" : where.text(), ": ", level, ": ", text));
}

void Console::printLine(std::string_view line) {
  const std::lock_guard lock(mutex_);
  stream_ << concat(progressShown_ ? kEraseLine : "", line, "\n") << std::flush;
  progressShown_ = false;
}

Phase::~Phase() { console_.log(concat("phase ", name_, ": ", secondsSince(start_), " s")); }

} // namespace warpsmith::tool
