// Any one-to-one renumbering of an array's cells is legal, so the traced warp only decides what pays.
#include "rewriters/passes/nest/pad.h"

#include "analysis/model/warp.h"
#include "rewriters/analyses/phases.h"
#include "rewriters/core/block_code.h"
#include "rewriters/core/simplify_expr.h"
#include "rewriters/passes/scalar/coordinates.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Fewer passes than this share of the original's repay the longer indices.
constexpr double kWorthwhileShare = 0.75;

/// In bytes.
struct Padding {
  int64_t row, gap;

  int64_t moved(int64_t offset) const { return offset + offset / row * gap; }
};

double passesOver(const Var &array, const model::Warp &warp, const Padding &padding) {
  double passes = 0;
  for (model::Request request : warp.requests) {
    if (request.access.variable() != array || request.access.index > model::Knowledge::Known) continue;
    const uint64_t start = request.access.address - request.access.offset;
    for (uint64_t &address : request.addresses) address = start + padding.moved(static_cast<int64_t>(address - start));
    passes += request.access.weight * request.bankPasses();
  }
  return passes;
}

std::optional<Padding> bestPadding(const Var &array, const model::Warp &warp) {
  int cell = 0;
  for (const model::Request &request : warp.requests) {
    if (request.access.variable() != array) continue;
    cell = sizeOf(request.access.site->type);
    // A gap would part what the compiler loads at once.
    if (request.access.bytes != cell) return std::nullopt;
  }
  const int64_t gap = std::max(cell, model::kBankBytes), bytes = array->count * sizeOf(array->type);
  // The user's own rows come first, since an index can be seen to lie in one of them.
  std::vector<int64_t> rows;
  for (const Shape *shape = array->shape.get(); shape && shape->element; shape = shape->element.get())
    if (shape->element->element && shape->element->size % gap == 0) rows.push_back(shape->element->size);
  for (int64_t row = int64_t{model::kBanks} * model::kBankBytes; row < bytes; row *= 2) rows.push_back(row);

  std::optional<Padding> best;
  double fewest = passesOver(array, warp, {1, 0});
  for (const int64_t row : rows)
    if (const double passes = passesOver(array, warp, {row, gap}); passes < kWorthwhileShare * fewest)
      std::tie(best, fewest) = std::pair(Padding{row, gap}, passes);
  return best;
}

void moveCells(Program &program, const Var &array, const Padding &padding) {
  Variable longer = *array;
  longer.count = padding.moved(array->count * sizeOf(array->type)) / sizeOf(array->type);
  longer.shape = nullptr;
  const Var padded = makeVariable(std::move(longer));
  const Facts known = program.facts();
  transform(program.nest.body, [&](const Expr &node) {
    if (node->variable != array) return node;
    const int size = sizeOf(node->type);
    const Expr index = cast(Type::I32, node->operands[0]);
    const Expr cell = node->unit % size == 0 ? index * (node->unit / size) : index * node->unit / size;
    const Expr row = simplifyNode(cell / (padding.row / size), known);
    const Expr moved =
        row ? known.toExpr(known.valueOf(cell) + known.valueOf(row) * (padding.gap / size))
            : cell + cast(Type::I32, cast(Type::U32, cell) / (padding.row / size)) * (padding.gap / size);
    return load(node->type, padded, moved, size, node->location ? *node->location : Location());
  });
}

} // namespace

void padSharedArrays(Program &program) {
  if (!anyNode(program.nest.body, isSharedAccess))
    return program.log.decline(Rewrite::Pad, "the kernel has no shared memory");
  if (const Var uneven = findUnevenArray(program.nest.body))
    return program.log.decline(Rewrite::Pad, concat(uneven->name, " is used in pieces of different sizes"));
  const Kernel kernel{.parameters = program.original->parameters, .body = program.nest.body};
  const model::Tracer tracer(kernel);
  const model::Warp warp = model::traceWarp(tracer, program.plan.sample, {}, 0);

  Program padded = program;
  nameCoordinates(padded);
  bool isChanged = false;
  for (const Var &array : mentionedIn(padded.nest.body)) {
    const auto padding = array->storage == Storage::Shared ? bestPadding(array, warp) : std::nullopt;
    if (!padding) continue;
    const int64_t bytes = array->count * sizeOf(array->type);
    const auto taken = staticSharedBytes(padded.nest.body) + static_cast<int64_t>(program.plan.sample.sharedBytes);
    if (taken + padding->moved(bytes) - bytes > program.target.sharedWithoutOptIn) {
      program.log.decline(Rewrite::Pad, concat("shared memory has no room for gaps in ", array->name));
      continue;
    }
    moveCells(padded, array, *padding);
    padded.log.note(Rewrite::Pad, array->name);
    isChanged = true;
  }
  if (!isChanged) return program.log.decline(Rewrite::Pad, "no gap in an array of fixed size avoids bank conflicts");
  restoreCoordinates(padded);
  program = std::move(padded);
}

} // namespace warpsmith::rewrite
