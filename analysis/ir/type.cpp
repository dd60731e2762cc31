#include "analysis/ir/type.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace warpsmith::ir {
namespace {

constexpr auto kTraits = std::to_array<TypeTraits>({
    {Kind::Void, 0, 1, "void"},
    {Kind::Bool, 8, 1, "bool"},
    {Kind::Signed, 8, 1, "signed char"},
    {Kind::Unsigned, 8, 1, "unsigned char"},
    {Kind::Signed, 16, 1, "short"},
    {Kind::Unsigned, 16, 1, "unsigned short"},
    {Kind::Signed, 32, 1, "int"},
    {Kind::Unsigned, 32, 1, "unsigned"},
    {Kind::Signed, 64, 1, "long long"},
    {Kind::Unsigned, 64, 1, "unsigned long long"},
    {Kind::Float, 32, 1, "float"},
    {Kind::Float, 64, 1, "double"},
    {Kind::Float, 16, 1, "__half", "cuda_fp16.h"},
    {Kind::Float, 16, 2, "__half2", "cuda_fp16.h"},
    {Kind::Bfloat, 16, 1, "__nv_bfloat16", "cuda_bf16.h"},
    {Kind::Bfloat, 16, 2, "__nv_bfloat162", "cuda_bf16.h"},
    {Kind::E4M3, 8, 1, "__nv_fp8_e4m3", "cuda_fp8.h"},
    {Kind::E4M3, 8, 2, "__nv_fp8x2_e4m3", "cuda_fp8.h"},
    {Kind::E4M3, 8, 4, "__nv_fp8x4_e4m3", "cuda_fp8.h"},
    {Kind::E5M2, 8, 1, "__nv_fp8_e5m2", "cuda_fp8.h"},
    {Kind::E5M2, 8, 2, "__nv_fp8x2_e5m2", "cuda_fp8.h"},
    {Kind::E5M2, 8, 4, "__nv_fp8x4_e5m2", "cuda_fp8.h"},
});

} // namespace

const TypeTraits &traitsOf(Type type) { return kTraits.at(static_cast<size_t>(type)); }

int sizeOf(Type type) { return traitsOf(type).bits / 8 * traitsOf(type).lanes; }

std::string_view spelling(Type type) { return traitsOf(type).spelling; }

std::optional<Type> narrowFloatSpelled(std::string_view name) {
  const auto type = static_cast<Type>(std::ranges::find(kTraits, name, &TypeTraits::spelling) - kTraits.begin());
  return isNarrowFloat(type) && static_cast<size_t>(type) < kTraits.size() ? std::optional(type) : std::nullopt;
}

Type carrierOf(Type type) { return isNarrowFloat(type) ? integerType(sizeOf(type), false) : type; }

bool isInteger(Type type) { return type >= Type::I8 && type <= Type::U64; }
bool isSigned(Type type) { return traitsOf(type).kind == Kind::Signed; }

bool isFloat(Type type) { return type == Type::F32 || type == Type::F64; }

Type integerType(int bytes, bool isSigned) {
  switch (bytes) {
  case 1: return isSigned ? Type::I8 : Type::U8;
  case 2: return isSigned ? Type::I16 : Type::U16;
  case 4: return isSigned ? Type::I32 : Type::U32;
  default: return isSigned ? Type::I64 : Type::U64;
  }
}

Scalar Scalar::ofInteger(Type type, int64_t value) {
  if (type == Type::Bool) return {type, value != 0 ? 1 : 0};
  const int spare = 64 - 8 * sizeOf(type);
  const uint64_t raised = static_cast<uint64_t>(value) << spare;
  return {type, isSigned(type) ? static_cast<int64_t>(raised) >> spare : static_cast<int64_t>(raised >> spare)};
}

Scalar Scalar::ofFloat(Type type, double value) {
  if (type == Type::F32) return {type, std::bit_cast<uint32_t>(static_cast<float>(value))};
  return {type, std::bit_cast<int64_t>(value)};
}

Scalar Scalar::ofBytes(Type type, const void *bytes) {
  int64_t bits = 0;
  std::memcpy(&bits, bytes, sizeOf(type));
  return isFloat(type) ? Scalar{type, bits} : ofInteger(type, bits);
}

double Scalar::asDouble() const {
  if (type == Type::F32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (type == Type::F64) return std::bit_cast<double>(bits);
  return type == Type::U64 ? static_cast<double>(static_cast<uint64_t>(bits)) : static_cast<double>(bits);
}

} // namespace warpsmith::ir
