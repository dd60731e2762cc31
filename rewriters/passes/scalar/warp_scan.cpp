#include "rewriters/passes/scalar/warp_scan.h"

#include "rewriters/analyses/reductions.h"

#include <bit>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Leaves running totals in the first `lanes` lanes' `value`.
Stmt scanLanes(const Var &value, Op op, const Var &lane, int lanes) {
  const Var round = makeLocal("round", Type::I32), other = makeLocal("other", value->type);
  const Expr distance = asInt(1) << round;
  return {
      countedLoop(round, std::bit_width<unsigned>(lanes - 1),
                  {shuffle("__shfl_up_sync", other, ref(value), distance),
                   Stmt{Assign{value, select(ge(lane, distance), combined(op, ref(other), ref(value)), ref(value))}}})};
}

} // namespace

Block scanByShuffles(const SharedScan &scan, const Expr &rank, int threads) {
  const int size = sizeOf(scan.type), warps = threads / kWarpSize;
  const int64_t perThread = scan.cells / threads;
  Block code{barrier()};
  const auto declare = [&](const char *name, const Expr &value) {
    const Var variable = makeLocal(name, value->type);
    code.push_back(Stmt{Declare{variable, value}});
    return variable;
  };
  const auto cell = [&](const SharedCell &row, int64_t at) {
    return load(scan.type, row.array, rank * perThread + (row.offset / size + at), size);
  };
  const auto combine = [&](const Expr &a, const Expr &b) { return combined(scan.op, a, b); };
  const Var lane = declare("lane", rank % kWarpSize), warp = declare("warp", rank / kWarpSize);

  // An exclusive scan has no use for the last cell, which it may not even have.
  const Expr zero = integer(scan.type, 0);
  std::vector<Expr> running;
  for (int64_t at = 0; at < perThread; ++at) {
    Expr term = cell(scan.input, at);
    if (scan.isExclusive && at + 1 == perThread) term = select(lt(rank, threads - 1), term, zero);
    running.push_back(ir::ref(declare("running", at == 0 ? term : combine(running.back(), term))));
  }
  const Var total = declare("total", running.back()), below = makeLocal("below", scan.type);
  append(code, {scanLanes(total, scan.op, lane, kWarpSize), shuffle("__shfl_up_sync", below, ref(total), asInt(1))});

  const Var totals =
      makeVariable({.name = "warp_totals", .type = scan.type, .storage = Storage::Shared, .count = warps});
  const auto totalOf = [&](const Expr &index) { return load(scan.type, totals, index, size); };
  const Var ofWarps = makeLocal("of_warps", scan.type);
  const Block overWarps{Stmt{Declare{ofWarps, totalOf(least(lane, warps - 1))}},
                        scanLanes(ofWarps, scan.op, lane, warps), warpBarrier(),
                        Stmt{If{lt(lane, warps), {Stmt{Store{totalOf(ref(lane)), ref(ofWarps)}}}, {}}}};
  append(code, {Stmt{If{eq(lane, kWarpSize - 1), {Stmt{Store{totalOf(ref(warp)), ref(total)}}}, {}}}, barrier(),
                Stmt{If{eq(warp, 0), overWarps, {}}}, barrier()});

  const Expr earlier = totalOf(warp - 1);
  const Var before =
      declare("before", select(eq(warp, 0), ref(below), select(eq(lane, 0), earlier, combine(earlier, ref(below)))));
  for (int64_t at = 0; at < perThread; ++at) {
    const bool isFirst = scan.isExclusive && at == 0;
    const Expr own = isFirst ? zero : running[at - (scan.isExclusive ? 1 : 0)];
    code.push_back(Stmt{
        Store{cell(scan.output, at), select(eq(rank, 0), own, isFirst ? ref(before) : combine(ref(before), own))}});
  }
  code.push_back(barrier());
  return code;
}

} // namespace warpsmith::rewrite
