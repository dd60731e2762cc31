// Turns the choices into the text of the output, keeping only what passes the final check.
#pragma once

#include "tool/host/chain_jobs.h"

namespace warpsmith::tool {

struct Emitted {
  rewrite::Edits edits;
  std::string text;
};

/// Choices and chains that fail are dropped, with a warning. `anticipate` is told of the edits before they are checked.
Emitted emitChecked(Session &session, std::vector<Job> &jobs, std::list<ChainJob> &chains,
                    const std::function<void(const rewrite::Edits &)> &anticipate);

} // namespace warpsmith::tool
