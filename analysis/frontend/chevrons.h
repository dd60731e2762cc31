// nvcc reads `k << <grid, block >> > ()` as a launch, and Clang does not.
#pragma once

#include <string>
#include <string_view>

namespace warpsmith::frontend {

/// `text` with the space inside each launch's chevrons moved behind them. Nothing else changes its offset.
std::string joinChevrons(std::string_view text);

/// The end of the three chevrons, spaced or not, that start at `begin`.
size_t chevronsEnd(std::string_view text, size_t begin);

} // namespace warpsmith::frontend
