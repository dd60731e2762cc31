// The class that stands between a chain's launch sites and its generated kernels. Each site but the last leaves its
// launch with an object of it, and the last makes them all. step_launcher.cpp has the form that a loop gets.
#pragma once

#include "rewriters/emit/edit/guards.h"
#include "rewriters/emit/edit/launcher.h"

namespace warpsmith::rewrite {

class ChainLauncher {
public:
  /// Takes its names from `pool`. `launchers` are all of the file's, and must outlive it.
  ChainLauncher(const ChainEdit &edit, const frontend::SourceFile &source, const std::vector<Launcher> &launchers,
                Guards &guards, NamePool &pool, const Naming &naming);

  struct Link {
    const frontend::KernelSource *kernel;
    const frontend::SequenceLaunch *launch;
    Signature signature;
    /// The class's method for the site, the struct of the launch's values, and the member that holds one.
    std::string method, record, member;
    /// Null if the kernel has none.
    const Launcher *launcher;
    /// What must hold for the launch to be put off.
    std::vector<std::string> conditions;
  };

  const ChainEdit &edit() const { return *edit_; }
  const std::vector<Link> &links() const { return links_; }
  const std::string &className() const { return className_; }
  const std::string &objectName() const { return objectName_; }
  const std::vector<frontend::Scope> &scope() const { return links_.front().kernel->declaration.scope; }
  bool generates(const frontend::KernelSource &kernel) const;
  /// Where all of the stages' kernels are declared, and where they are defined.
  size_t declaredAt() const;
  size_t definedAt() const;

  std::string printKernels() const;
  std::string printClass() const;
  /// Its methods that need the kernels and their launchers.
  std::string printMethods() const;
  /// Whether the host waits for the GPU between the first launch and this stage's, or in the loop.
  bool waitsUpTo(size_t stage) const;
  std::set<std::string> helpers() const;

private:
  std::vector<std::string> conditionsToHold(size_t stage, Guards &guards) const;
  /// The statement that makes up for a wait after the last launch, if the program's own next wait may not.
  std::string printOwedWait(const std::string &stream) const;
  std::string printRecord(const Link &link) const;
  std::string printSiteMethod(size_t stage) const;
  ChainNames namesForChecks() const;
  /// `held` is the object that holds the launch.
  static std::string printLaunchApart(const Link &link, const std::string &held);

  std::string printStepClass() const;
  std::string printStepMethods() const;
  std::string printFollows() const;

  const ChainEdit *edit_;
  const std::vector<Launcher> *launchers_;
  Naming naming_;
  std::vector<Link> links_;
  std::string className_, objectName_;
};

} // namespace warpsmith::rewrite
