// The IR's scalar types and their values. Aggregates never reach the IR: the front end splits them into scalars.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace warpsmith::ir {

enum class Type : uint8_t {
  Void,
  Bool,
  I8,
  U8,
  I16,
  U16,
  I32,
  U32,
  I64,
  U64,
  F32,
  F64,
  // The narrow floats. They are the types of calls' signatures and of memory's shapes. In between, a value travels as
  // its bits, so that every pass can move it and none takes it for a number.
  F16,
  F16x2,
  BF16,
  BF16x2,
  E4M3,
  E4M3x2,
  E4M3x4,
  E5M2,
  E5M2x2,
  E5M2x4,
};

enum class Kind : uint8_t { Void, Bool, Signed, Unsigned, Float, Bfloat, E4M3, E5M2 };

struct TypeTraits {
  Kind kind;
  /// Of one lane.
  int bits;
  int lanes;
  std::string_view spelling;
  /// The toolkit's header that declares it, if it takes one.
  std::string_view header;
};

const TypeTraits &traitsOf(Type type);
int sizeOf(Type type);
/// Bool is not an integer.
bool isInteger(Type type);
bool isSigned(Type type);
/// Only for float and double, on which the IR has arithmetic.
bool isFloat(Type type);
inline bool isNarrowFloat(Type type) { return type > Type::F64; }
std::optional<Type> narrowFloatSpelled(std::string_view name);
/// The type in which a value travels: for a narrow float an unsigned integer, and otherwise `type` itself.
Type carrierOf(Type type);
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
