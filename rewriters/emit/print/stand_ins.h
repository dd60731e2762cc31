// Structs with the layouts of the user's, for a candidate that is compiled without the user's headers.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::rewrite {

struct StandIns {
  std::string definitions;
  /// Those whose shapes now name a stand-in.
  ir::VarSet buffers;
};

/// How an address is spelled changes the registers that ptxas uses, so what is timed has to spell it as the output
/// does.
StandIns giveStandIns(ir::Kernel &kernel);

} // namespace warpsmith::rewrite
