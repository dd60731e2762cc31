// The code by which an output notices that it is not in the build, or the program, that it was made for.
#pragma once

#include "rewriters/emit/edit/edit_source.h"
#include "rewriters/emit/edit/launcher.h"

namespace warpsmith::rewrite {

class Guards {
public:
  /// With `standsAlone`, the source and the flags may change without warpsmith seeing it. All must outlive it.
  Guards(const frontend::SourceFile &source, const Edits &edits, bool standsAlone, NamePool &pool,
         const Naming &naming);

  /// What must hold for a launch to be made in any other way than as written.
  std::vector<Condition> conditionsFor(const frontend::KernelSource &kernel, const Signature &signature);

  /// The helpers that those conditions call, and what they need beyond those, for the top of the file.
  const std::set<std::string> &helpers() const { return helpers_; }
  std::string printDeclarations() const;

  /// For the end of the file, where all that it names is declared.
  std::string printChecks() const;

private:
  std::string helper(const char *name);
  std::string printUnchanged(const frontend::KernelSource &kernel, const std::string &name) const;

  const frontend::SourceFile &source_;
  const Edits &edits_;
  bool standsAlone_;
  NamePool &pool_;
  const Naming &naming_;
  std::set<std::string> helpers_;
  bool needsArithmetic_ = false, needsRelease_ = false;
  /// The functions that tell at run time whether a kernel is as it was.
  std::vector<std::pair<const frontend::KernelSource *, std::string>> unchanged_;
};

} // namespace warpsmith::rewrite
