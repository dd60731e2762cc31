// Makes a thread's own array of a shared one in which no two threads use the same cell.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void keepOwnCells(Program &program);

} // namespace warpsmith::rewrite
