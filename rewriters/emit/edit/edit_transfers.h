// pin and streams: the edits of host allocations and of loops that copy.
#pragma once

#include "rewriters/emit/edit/launcher.h"
#include "rewriters/emit/edit/text_edits.h"

namespace warpsmith::rewrite {

struct TransferText {
  std::vector<Replacement> replacements;
  std::set<std::string> helpers;
};

TransferText editTransfers(const frontend::SourceFile &source, const TransferEdits &edits, NamePool &pool,
                           const Naming &naming);

} // namespace warpsmith::rewrite
