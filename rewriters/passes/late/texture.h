// texture: reads a buffer through a texture object. An image whose coordinates are both clamped to it becomes a pitched
// 2D texture, which clamps in hardware. It loses on filters, whose wide loads it cannot match, and may win on gathers.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

void readThroughTextures(Program &program);

} // namespace warpsmith::rewrite
