// Test data and the comparison of single elements, for the device and the host alike. Values travel as their bits.
#pragma once

#include "runtime/replay/element.h"

#include <cmath>
#include <cstring>

#ifdef __CUDACC__
#define WARPSMITH_ANYWHERE __host__ __device__
#else
#define WARPSMITH_ANYWHERE
#endif

namespace warpsmith::runtime {

WARPSMITH_ANYWHERE inline unsigned sizeOf(Element element) {
  switch (element) {
  case Element::I16:
  case Element::U16: return 2;
  case Element::I32:
  case Element::U32:
  case Element::F32: return 4;
  case Element::I64:
  case Element::U64:
  case Element::F64: return 8;
  default: return 1;
  }
}

WARPSMITH_ANYWHERE inline bool isFloat(Element element) { return element == Element::F32 || element == Element::F64; }

WARPSMITH_ANYWHERE inline bool isSignedInteger(Element element) {
  return element == Element::I8 || element == Element::I16 || element == Element::I32 || element == Element::I64;
}

WARPSMITH_ANYWHERE inline std::int64_t signedValue(Element element, std::uint64_t bits) {
  const unsigned unused = 64 - 8 * sizeOf(element);
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

WARPSMITH_ANYWHERE inline double valueOf(Element element, std::uint64_t bits) {
  if (element == Element::F32) {
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
  }
  if (element == Element::F64) {
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
  }
  return isSignedInteger(element) ? static_cast<double>(signedValue(element, bits)) : static_cast<double>(bits);
}

WARPSMITH_ANYWHERE inline bool isFinite(double value) { return fabs(value) < HUGE_VAL; }

/// Infinite where a NaN or an infinity appeared, vanished or changed sign.
WARPSMITH_ANYWHERE inline double distance(Element element, std::uint64_t first, std::uint64_t second) {
  if (isSignedInteger(element)) {
    // Moves both into the unsigned range, where 64-bit values subtract exactly.
    first = static_cast<std::uint64_t>(signedValue(element, first)) ^ (1ULL << 63);
    second = static_cast<std::uint64_t>(signedValue(element, second)) ^ (1ULL << 63);
  }
  if (!isFloat(element)) return static_cast<double>(first > second ? first - second : second - first);
  const double a = valueOf(element, first);
  const double b = valueOf(element, second);
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return isFinite(a) && isFinite(b) ? fabs(a - b) : HUGE_VAL;
}

/// SplitMix64.
WARPSMITH_ANYWHERE inline std::uint64_t mix(std::uint64_t value) {
  value += 0x9e3779b97f4a7c15;
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

WARPSMITH_ANYWHERE inline std::uint64_t scrambledFloat(bool wide, bool special, std::uint64_t seed,
                                                       std::uint64_t index) {
  const std::uint64_t random = mix(seed + index);
  const std::uint64_t choice = mix(random);
  const unsigned fractionBits = wide ? 52 : 23;
  const std::uint64_t bias = wide ? 1023 : 127;
  const std::uint64_t sign = (random >> 63) << (wide ? 63 : 31);
  const std::uint64_t fraction = random & ((1ULL << fractionBits) - 1);
  // NaNs and infinities swallow every sum that they enter, so they are kept to the first and a few other stretches.
  const bool wild = index < 256 || mix(~seed + index / 256) % 64 == 0;
  switch (special ? choice % 32 : 32) {
  case 0:
  case 1: return sign;
  case 2: return sign | fraction;
  case 3: return wild ? sign | ((2 * bias + 1) << fractionBits) : sign;
  // The NaNs that the GPU makes, so that no result depends on which of two payloads is passed on.
  case 4: return !wild ? sign : wide ? 0xfff8000000000000 : 0x7fffffff;
  default: return sign | ((bias - 4 + (choice >> 8) % 7) << fractionBits) | fraction;
  }
}

/// The element at `index` of a scrambled buffer, in the low bytes.
WARPSMITH_ANYWHERE inline std::uint64_t scrambled(Element element, bool special, std::uint64_t seed,
                                                  std::uint64_t index) {
  if (isFloat(element)) return scrambledFloat(element == Element::F64, special, seed, index);
  const std::uint64_t random = mix(seed + index);
  if (element == Element::Bool) return random & 1;
  // Signed overflow is undefined, so two right programs could disagree on it: ints stay small enough to multiply.
  const Element range = element == Element::I32 || element == Element::I64 ? Element::I16 : element;
  const std::uint64_t top = 1ULL << (8 * sizeOf(range) - 1);
  std::uint64_t bits = random;
  switch (special ? mix(random) % 8 : 8) {
  case 0: bits = 0; break;
  case 1: bits = ~0ULL; break;
  case 2: bits = top; break;
  case 3: bits = top - 1; break;
  default: break;
  }
  return isSignedInteger(range) ? static_cast<std::uint64_t>(signedValue(range, bits)) : bits;
}

/// The elements in which two copies of a region differ. Doubles are held as bits, whose order is theirs.
struct Mismatch {
  unsigned long long elements = 0;
  unsigned long long firstOffset = ~0ULL;
  unsigned long long largestDistance = 0;
  /// Of the finite values in the second copy.
  unsigned long long largestMagnitude = 0;
};

} // namespace warpsmith::runtime
