// The code for a loop whose launches are queued: the marks in its text, and each kernel's way into the queue.
#pragma once

#include "rewriters/emit/edit/guards.h"
#include "rewriters/emit/edit/runners.h"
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
  /// They send its fills and copies to the queue.
  std::vector<Replacement> moves() const;
  std::vector<Insertion> insertions() const;
  /// A place before all that needs its helpers.
  size_t helpersAt() const;

private:
  const LoopEdit *edit_;
  size_t number_;
  const frontend::SourceFile *source_;
  const Naming *naming_;
  std::string queue_;
  /// One for each of the edit's ways.
  std::vector<Runner> runners_;
};

} // namespace warpsmith::rewrite
