// The functions by which a running program asks how it was built.
#pragma once

#include "analysis/frontend/toolchain.h"
#include "rewriters/emit/print/helpers.h"

#include <cstdint>

namespace warpsmith::rewrite {

inline constexpr const char *kAttributesOf = "attributes_of", *kAcceptsBlock = "accepts_block",
                            *kIsCapturing = "is_capturing", *kHoldsCode = "holds_code",
                            *kSameArithmetic = "same_arithmetic", *kFusesAsFor = "fuses_as_for",
                            *kRequiresThat = "requires_that", *kExplain = "explain", *kIsEnabled = "is_enabled";

const std::vector<Helper> &guardHelpers();

/// Defines kSameArithmetic, and also kFusesAsFor if nvcc's version is given. They need kAttributesOf.
std::string arithmeticHelpers(const frontend::Arithmetic &arithmetic, const std::string &nvccVersion);

/// What kHoldsCode takes.
struct CodeDigest {
  size_t bytes = 0;
  uint64_t value = 0;
};

CodeDigest digestOfCode(std::string_view code);

} // namespace warpsmith::rewrite
