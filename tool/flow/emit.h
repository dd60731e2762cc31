// Turns the choices into the text of the output, keeping only what passes the final check.
#pragma once

#include "tool/host/chain_jobs.h"

namespace warpsmith::tool {

struct Emitted {
  rewrite::Edits edits;
  std::string text;
};

/// Choices and chains that fail are dropped, with a warning.
Emitted emitChecked(Session &session, std::vector<Job> &jobs, std::list<ChainJob> &chains);

} // namespace warpsmith::tool
