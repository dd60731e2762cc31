// What the passes did and why they did no more. They can only write to it, so no legality rests on a report.
#pragma once

#include "rewriters/core/schedule.h"
#include "support/error.h"

#include <map>

namespace warpsmith::rewrite {

/// What a pass came across that tells the search where to look.
enum class Finding : uint8_t {
  LongLoop,     ///< Schedule::unroll makes a difference.
  LoadingLoop,  ///< Schedule::loadsAhead does.
  RaggedLoop,   ///< A loop's trips come from data, so that Schedule::sharers may even them out.
  Tables,       ///< Schedule::tableHome does.
  StagingPays,  ///< `tile` staged a matrix product's operands or a transposed access, where it is known to win.
  SharedValues, ///< `tile` staged values that neighbouring points would each compute.
  TiledProduct, ///< Schedule::asProduct took effect.
  PlainCopies,  ///< A product stages an operand unchanged, which `prefetch` does without registers.
};

struct LogEntries {
  /// What was done, with its parameters, as in {Coarsen, "4x2"}.
  std::map<Rewrite, std::string> applied;
  std::map<Rewrite, Reason> declined;
  /// Named as in "powf(x, 2) at line 17".
  std::map<std::string, Location> approximations;
  std::set<Finding> findings;
};

class Log {
public:
  explicit Log(Location kernel) : kernel_(std::move(kernel)) {}

  /// Records that the rewrite was applied, and adds to its parameters unless they have this already.
  void note(Rewrite rewrite, const std::string &detail = "");
  /// Adds words to the last of those parameters.
  void amend(Rewrite rewrite, const std::string &words);
  /// The first reason stands, and counts only if the rewrite is never applied.
  void decline(Rewrite rewrite, std::string reason, const Location &where = {});
  void noteApproximation(const std::string &name, const Location &where) {
    entries_.approximations.emplace(name, where);
  }
  void report(Finding finding) { entries_.findings.insert(finding); }
  /// Keeps the reasons that were given in a copy, which is then abandoned.
  void adoptDeclines(const Log &copy) { entries_.declined = copy.entries_.declined; }

private:
  friend class VariantBuilder;

  Location kernel_;
  LogEntries entries_;
};

} // namespace warpsmith::rewrite
