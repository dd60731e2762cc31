// Premises as code that a later build evaluates.
#pragma once

#include "analysis/frontend/source_file.h"

namespace warpsmith::rewrite {

class PremisePrinter {
public:
  explicit PremisePrinter(const frontend::SourceFile &source) : source_(source) {}

  /// Stops a build in which they do not hold.
  void require(const frontend::Premises &premises);

  /// The definition of a function that is declared already, and returns whether they hold.
  std::string function(const std::string &name, const frontend::Premises &premises);
  /// Statements that return false if one of the headers has changed, where the compiler can read it.
  std::string headerTests(const std::set<std::filesystem::path> &headers) const;

  /// All that was required, then `functions`, with what both need. Empty if there is nothing.
  std::string finish(const std::string &functions) const;

private:
  /// A constant expression; what it needs goes into `twins_`.
  std::string isSameMacro(const std::string &name, const frontend::MacroDefinition &definition);
  std::string headerTest(const std::filesystem::path &header) const;
  void add(std::string check);

  const frontend::SourceFile &source_;
  std::vector<std::string> checks_;
  std::set<std::string> twins_;
};

} // namespace warpsmith::rewrite
