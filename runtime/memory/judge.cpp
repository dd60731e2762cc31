#include "runtime/memory/judge.h"

#include "support/text.h"

#include <algorithm>
#include <iomanip>
#include <limits>

namespace warpsmith::runtime {
namespace {

/// A few runs of the reference see only part of its spread, and a candidate sums in yet another order.
constexpr double noiseMargin = 4;

std::string valueText(Element element, std::uint64_t bits) {
  if (isFloat(element)) return concat(std::setprecision(element == Element::F32 ? 9 : 17), valueOf(element, bits));
  return isSignedInteger(element) ? concat(signedValue(element, bits)) : concat(bits);
}

} // namespace

double errorOf(const Mismatch &mismatch, const Baseline &baseline) {
  const double largest = valueOf(Element::F64, mismatch.largestDistance);
  if (largest == 0 || !isFloat(baseline.use.element)) return largest;
  // Finite, so that it can be written as JSON.
  constexpr double unbounded = std::numeric_limits<double>::max();
  return baseline.magnitude > 0 ? std::min(largest / baseline.magnitude, unbounded) : unbounded;
}

bool isTolerated(const Mismatch &mismatch, const Baseline &baseline, const Tolerance &tolerance) {
  if (mismatch.elements == 0 || baseline.use.unobserved) return true;
  const BufferUse &use = baseline.use;
  const double largest = valueOf(Element::F64, mismatch.largestDistance);
  if (!isFloat(use.element))
    return !tolerance.exact && use.fromFloats && use.element != Element::Opaque && largest <= 1;
  if (tolerance.exact && !use.floatAtomics) return false;
  const double noise = std::max(baseline.noise, tolerance.exact ? 0 : baseline.roundingNoise);
  return isFinite(largest) && largest <= std::max(tolerance.relative * baseline.magnitude, noiseMargin * noise);
}

bool isRoundingNoise(const Baseline &baseline, const Mismatch &moved, double largestInput) {
  // A threshold also turns a last bit into a large change, but in few elements, and of values that are not small.
  constexpr double leastChange = 0.25, largestRemainder = 1e-3;
  const double change = valueOf(Element::F64, moved.largestDistance);
  return isFloat(baseline.use.element) && baseline.elementsWritten > 0 && isFinite(change) &&
         moved.elements * 4 >= baseline.elementsWritten && change >= leastChange * baseline.magnitude &&
         std::max(baseline.magnitude, change) <= largestRemainder * largestInput;
}

Difference describeMismatch(const Layout &layout, const Region &region, const Mismatch &mismatch,
                            const Baseline &baseline, std::uint64_t expected, std::uint64_t actual) {
  const Allocation &allocation = layout.allocationOf(region);
  Difference difference{
      allocation.address, allocation.symbol,
      region.isGuard,     layout.startInAllocation(region) + static_cast<std::int64_t>(mismatch.firstOffset),
      mismatch.elements,  errorOf(mismatch, baseline)};
  const std::string name = allocation.symbol.empty()
                               ? concat("a buffer of ", region.isGuard ? allocation.size : region.size, " bytes")
                               : concat("the variable ", allocation.symbol);
  if (region.isGuard) {
    difference.text =
        concat(mismatch.elements, " bytes differ outside ", name, ", first at offset ", difference.firstOffset);
    return difference;
  }
  const Element element = baseline.use.element;
  difference.text = concat(mismatch.elements, " of ", region.size / sizeOf(element), " elements differ in ", name,
                           ", first at index ", mismatch.firstOffset / sizeOf(element), ": ",
                           valueText(element, actual), " for ", valueText(element, expected));
  if (!isFinite(valueOf(Element::F64, mismatch.largestDistance)))
    difference.text += "; NaNs or infinities moved";
  else if (isFloat(element) && baseline.magnitude > 0)
    difference.text += concat("; largest relative error ", std::setprecision(2), difference.error);
  return difference;
}

} // namespace warpsmith::runtime
