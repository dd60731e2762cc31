// Turns launches into calls of launchers. A macro is never edited, since other code may use it: the use that leads to a
// launch gets a copy of the macro, which takes the launcher as a further argument.
#pragma once

#include "rewriters/emit/edit/launcher.h"
#include "rewriters/emit/edit/text_edits.h"

namespace warpsmith::rewrite {

struct Redirect {
  const frontend::LaunchSpelling *spelling = nullptr;
  /// How the site names the launcher.
  std::string launcher;
};

struct Redirection {
  std::vector<Replacement> replacements;
  /// The definitions of the macros' copies.
  std::vector<Insertion> macros;
};

/// No two redirects may have the same position.
Redirection redirectLaunches(const frontend::SourceFile &source, const std::vector<Redirect> &redirects,
                             const TwoStepHelper &helper, NamePool &pool);

} // namespace warpsmith::rewrite
