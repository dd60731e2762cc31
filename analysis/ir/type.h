// The IR's scalar types and their values. Aggregates never reach the IR: the front end splits them into scalars.
#pragma once

#include <cstdint>
#include <string_view>

namespace warpsmith::ir {

enum class Type : uint8_t { Void, Bool, I8, U8, I16, U16, I32, U32, I64, U64, F32, F64 };

int sizeOf(Type type);
/// Bool is not an integer.
bool isInteger(Type type);
bool isSigned(Type type);
bool isFloat(Type type);
Type integerType(int bytes, bool isSigned);
/// As written in CUDA, such as "unsigned char".
std::string_view spelling(Type type);

/// A value of any type. Integers are held sign- or zero-extended, floats as their bit pattern.
struct Scalar {
  Type type = Type::Void;
  int64_t bits = 0;

  /// Wraps `value` into the range of `type`, an integer type or Bool.
  static Scalar ofInteger(Type type, int64_t value);
  static Scalar ofFloat(Type type, double value);
  /// Reads sizeOf(type) bytes in the device's layout.
  static Scalar ofBytes(Type type, const void *bytes);

  double asDouble() const;
  bool operator==(const Scalar &) const = default;
};

} // namespace warpsmith::ir
