#include "analysis/ir/type.h"

#include <array>
#include <bit>
#include <cstring>

namespace warpsmith::ir {
namespace {

struct Traits {
  std::string_view spelling;
  int size;
};

constexpr std::array<Traits, 12> kTraits{{{"void", 0},
                                          {"bool", 1},
                                          {"signed char", 1},
                                          {"unsigned char", 1},
                                          {"short", 2},
                                          {"unsigned short", 2},
                                          {"int", 4},
                                          {"unsigned", 4},
                                          {"long long", 8},
                                          {"unsigned long long", 8},
                                          {"float", 4},
                                          {"double", 8}}};

} // namespace

int sizeOf(Type type) { return kTraits.at(static_cast<size_t>(type)).size; }
std::string_view spelling(Type type) { return kTraits.at(static_cast<size_t>(type)).spelling; }
bool isInteger(Type type) { return type >= Type::I8 && type <= Type::U64; }
bool isSigned(Type type) { return type == Type::I8 || type == Type::I16 || type == Type::I32 || type == Type::I64; }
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
