#include "rewriters/analyses/stretch.h"

#include "analysis/structure/motion.h"
#include "rewriters/analyses/data_flow.h"

#include <algorithm>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Follows one way on from a stretch, and finds the cells that it may read of those that the stretch wrote.
class ReaderSearch {
public:
  ReaderSearch(const BlockTrace &trace, const Facts &known, std::set<SharedCell> &found)
      : trace_(trace), known_(known), found_(found) {
    for (const auto &[cell, number] : trace.written) live_.insert(cell.array);
  }

  void visit(std::span<const Stmt> statements, bool isTopLevel = true, bool isFirstThreadOnly = false) {
    for (const Stmt &stmt : statements) {
      const auto *store = stmt.as<Store>();
      for (const Expr &expr : valuesReadBy(stmt))
        forEachNode(expr, [&](const Expr &node) { noteRead(node, isFirstThreadOnly); });
      if (store && isTopLevel && overwritesAll(store->target)) live_.erase(store->target->variable);
      const auto *branch = stmt.as<If>();
      for (const Block *inner : blocksOf(stmt)) {
        const bool narrows =
            branch && inner == &branch->then && picksFirstThread(branch->condition, trace_.sides(), known_);
        visit(*inner, false, isFirstThreadOnly || narrows);
      }
    }
  }

private:
  void noteRead(const Expr &node, bool isFirstThreadOnly) {
    if (!node->variable || !live_.contains(node->variable)) return;
    for (int thread = 0; thread < (isFirstThreadOnly ? 1 : trace_.threads()); ++thread) {
      const auto index =
          node->op == Op::Load ? valueForThread(node->operands[0], thread, trace_.sides(), known_) : std::nullopt;
      if (!index) return noteWhole(node->variable);
      if (const SharedCell cell{node->variable, *index * node->unit}; trace_.written.contains(cell))
        found_.insert(cell);
    }
  }

  void noteWhole(const Var &array) {
    for (const auto &[cell, number] : trace_.written)
      if (cell.array == array) found_.insert(cell);
    live_.erase(array);
  }

  bool overwritesAll(const Expr &target) const {
    std::set<int64_t> offsets;
    for (int thread = 0; thread < trace_.threads(); ++thread)
      if (const auto index = valueForThread(target->operands[0], thread, trace_.sides(), known_))
        offsets.insert(*index * target->unit);
    return std::ranges::all_of(trace_.written, [&](const auto &entry) {
      return entry.first.array != target->variable || offsets.contains(entry.first.offset);
    });
  }

  const BlockTrace &trace_;
  const Facts &known_;
  std::set<SharedCell> &found_;
  VarSet live_;
};

bool isInLoop(const Path &path, size_t level) {
  return level > 0 && (*path[level - 1].block)[path[level - 1].at].as<For>();
}

} // namespace

Stretch::Stretch(Path path, const BlockSides &sides, const Facts &known)
    : path_(std::move(path)), end_(path_.back().at), trace_(sides), known_(&known) {
  for (size_t level = 0; level < path_.size(); ++level) {
    const auto &[block, at] = path_[level];
    // What a loop changes anywhere is not known inside it.
    const bool entersLoop = level + 1 < path_.size() && isInLoop(path_, level + 1);
    for (const Stmt &stmt : std::span(*block).first(entersLoop ? at + 1 : at)) trace_.skip(stmt);
  }
}

bool Stretch::grow() {
  const Block &block = *path_.back().block;
  const auto isStored = [](const BlockTrace::Value &value) { return value.formula != nullptr; };
  for (const size_t before = trace_.values.size(); end_ < block.size();) {
    if (!trace_.run(block[end_++])) return false;
    if (std::ranges::none_of(trace_.values | std::views::drop(before), isStored)) continue;
    if (end_ == block.size() || !isBarrier(block[end_])) return true;
    return trace_.run(block[end_++]);
  }
  return false;
}

bool Stretch::leavesScalars() const {
  const auto &[block, begin] = path_.back();
  const Block inside(block->begin() + static_cast<ptrdiff_t>(begin), block->begin() + static_cast<ptrdiff_t>(end_));
  const VarSet set = setIn(inside);
  const auto usesOf = [](const Var &variable, const Block &code) {
    int uses = 0;
    forEachStmt(code, [&](const Stmt &stmt) {
      uses += structure::directReads(stmt, variable) + (stmt.as<Assign>() && stmt.as<Assign>()->variable == variable);
    });
    return uses;
  };
  return std::ranges::any_of(set, [&](const Var &variable) {
    return variable->storage != Storage::Shared && usesOf(variable, *path_.front().block) > usesOf(variable, inside);
  });
}

std::set<SharedCell> Stretch::results() const {
  std::set<SharedCell> found;
  ReaderSearch onward(trace_, *known_, found);
  for (size_t level = path_.size(); level-- > 0;) {
    const std::span<const Stmt> statements = *path_[level].block;
    onward.visit(statements.subspan(level + 1 == path_.size() ? end_ : path_[level].at + 1));
    if (isInLoop(path_, level)) ReaderSearch(onward).visit(statements);
  }
  return found;
}

std::optional<int64_t> valueForThread(const Expr &expr, int thread, const BlockSides &sides, const Facts &known) {
  const auto value = evaluate(known.expand(expr), [&](const Expr &leaf) -> std::optional<Scalar> {
    if (leaf->op != Op::ThreadIdx) return std::nullopt;
    return Scalar::ofInteger(Type::U32, coordinateOf(thread, leaf->dimension, sides));
  });
  return value ? std::optional(value->bits) : std::nullopt;
}

bool picksFirstThread(const Expr &condition, const BlockSides &sides, const Facts &known) {
  for (int thread = 0; std::cmp_less(thread, sides[0] * sides[1] * sides[2]); ++thread)
    if (valueForThread(condition, thread, sides, known) != (thread == 0 ? 1 : 0)) return false;
  return true;
}

} // namespace warpsmith::rewrite
