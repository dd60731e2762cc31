// vectorize: a thread loads each window of a buffer into registers once, ahead of its uses, and collects its results
// in registers to store them together, in accesses of up to 16 bytes. Rows that are not aligned move in narrower or
// shifted accesses. Unless the schedule has it, this only shares the loads of a tile's lanes, which is part of
// `coarsen`.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void stageInRegisters(Program &program);

} // namespace warpsmith::rewrite
