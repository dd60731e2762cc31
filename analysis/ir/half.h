// Half-precision values are their bits, of type U16, and only calls of CUDA's own functions give them a meaning.
#pragma once

#include "analysis/ir/expr.h"

namespace warpsmith::ir {

struct HalfFormat {
  std::string_view type, header;
  /// The functions that turn bits into a value, and back.
  std::string_view fromBits, toBits;
};

inline constexpr HalfFormat kHalf{"__half", "cuda_fp16.h", "__ushort_as_half", "__half_as_ushort"};
inline constexpr HalfFormat kBfloat16{"__nv_bfloat16", "cuda_bf16.h", "__ushort_as_bfloat16", "__bfloat16_as_ushort"};

/// Null if `type` names neither.
const HalfFormat *halfFormatOf(std::string_view type);

/// A Call in which every U16, be it an argument or the result, is a value of this format.
Expr halfCall(const HalfFormat &format, Type result, std::string_view function, std::vector<Expr> arguments);

struct HalfCall {
  const HalfFormat *format;
  std::string function;
};

std::optional<HalfCall> asHalfCall(const Expr &node);

} // namespace warpsmith::ir
