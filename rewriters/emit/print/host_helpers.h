// The helpers that rewritten host code uses: to hold launches back, to pin memory and to overlap copies.
#pragma once

#include "rewriters/emit/print/helpers.h"

namespace warpsmith::rewrite {

const std::vector<Helper> &hostHelpers();

} // namespace warpsmith::rewrite
