// Loops around atomicCAS that stand for an atomic which CUDA lacks, or once lacked.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::structure {

/// Atomics on floats that only the IR has. The first two take `fminf` and `fmaxf`. The others store their argument if
/// it is less or greater than what is there, so which of two zeros stays depends on their order.
inline constexpr std::string_view kAtomicFmin = "atomic_fmin", kAtomicFmax = "atomic_fmax", kAtomicLess = "atomic_less",
                                  kAtomicGreater = "atomic_greater";
/// A sum of floats that keeps denormals, which `atomicAdd` would flush.
inline constexpr std::string_view kAtomicSum = "atomic_sum";

bool isFloatExtreme(const ir::Effect &atomic);
/// Whether it is an atomic on floats whose result may depend on the order of the threads.
bool dependsOnOrder(const ir::Effect &atomic);
/// What a float extreme makes of the value that it finds.
ir::Expr extremeOf(const ir::Effect &atomic, const ir::Expr &found, const ir::Expr &given);

/// Makes one atomic of each such loop whose result is unused: an extreme or a sum, of floats or doubles.
void closeSwapLoops(ir::Block &body);
/// Writes the atomics that only the IR has as loops again. An extreme swaps only if that changes the value.
void openSwapLoops(ir::Block &body);

} // namespace warpsmith::structure
