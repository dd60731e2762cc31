// The code for a loop whose launches are queued: the marks in its text, each kernel's way into the queue, and the
// function that makes several cycles in one launch.
#pragma once

#include "rewriters/emit/edit/guards.h"
#include "rewriters/emit/edit/text_edits.h"

namespace warpsmith::rewrite {

/// Names the launcher's parts that queue a launch, and says when it may.
void prepareQueuing(Launcher &launcher, NamePool &pool, const Naming &naming);
/// They go before the launcher, at the start of its body, and after it.
std::string printQueueDeclarations(const Launcher &launcher, const Naming &naming);
std::string printQueuing(const Launcher &launcher, const Naming &naming);
std::string printQueuedUse(const Launcher &launcher, const Naming &naming);

class LoopLauncher {
public:
  /// All must outlive it. `number` is the loop's among the edits'.
  LoopLauncher(const LoopEdit &edit, size_t number, const frontend::SourceFile &source,
               const std::vector<Launcher> &launchers, NamePool &pool, const Naming &naming);

  std::set<std::string> helpers() const;
  /// The queue's declaration and its marks, and apart from those what closes them.
  std::vector<Replacement> openings(LoopTrial trial) const;
  std::vector<Replacement> closings() const;
  std::vector<Insertion> insertions() const;

private:
  const Launcher &launcherOf(size_t kernel) const;
  std::string printRunner(const JoinedSteps &joined, const std::string &name) const;
  std::string printRepeats(const JoinedSteps &joined) const;
  std::string printVarying(const JoinedSteps &joined, ChainNames &names) const;
  /// One of the names of a step's launcher, as the file's scope sees it.
  std::string qualified(const Step &step, std::string Launcher::*name) const;

  const LoopEdit *edit_;
  size_t number_;
  const frontend::SourceFile *source_;
  const std::vector<Launcher> *launchers_;
  const Naming *naming_;
  std::string queue_;
  /// One of each for each of the edit's ways. A graph has no kernel.
  std::vector<std::string> runners_, kernels_;
};

} // namespace warpsmith::rewrite
