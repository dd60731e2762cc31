// The global accesses of a block, with when and how often a thread makes each, and whether two may change places.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// An unrolled loop around an access.
struct Repeat {
  ir::Var counter;
  int64_t first, step, trips;
  /// The number of the first access inside it, which tells loops apart and orders them.
  size_t firstAccess;
};

struct Access {
  /// A Load; for a store, its target.
  ir::Expr node;
  ir::Stmt *stmt;
  /// Its number in the order of execution, and that of the block's statement that holds it.
  size_t order;
  size_t position;
  bool writes;
  /// Whether a thread that reaches that statement makes it on every trip of `repeats`, and no other time.
  bool isRegular;
  /// Whether it would be regular but for conditions: it is made at most once a trip.
  bool isBounded;
  /// Outermost first.
  std::vector<Repeat> repeats;
  Polynomial offset;

  const ir::Var &buffer() const { return node->variable; }
};

/// Whether the value depends on nothing but the launch's arguments and these variables.
bool followsFrom(const ir::VarSet &variables, const ir::Expr &expr, const Facts &known);

/// Replaces these very nodes, and not others that look the same.
ir::Expr replaceNodes(const ir::Expr &expr, const std::map<ir::Expr, ir::Expr> &replacements);

/// The same in the expressions of each statement.
void replaceNodes(const std::map<ir::Stmt *, std::map<ir::Expr, ir::Expr>> &replacements);

/// A Load at a byte offset. Its index counts in `unit`s if the offset is a multiple of that, and otherwise in bytes.
ir::Expr loadAt(ir::Type type, const ir::Var &memory, const Polynomial &offset, int unit, const Facts &known);

/// Offers `replace` each part that is always evaluated, from the outside in. It returns null to keep a part.
ir::Expr replaceEager(const ir::Expr &expr, const ir::ExprMap &replace);

/// Whether the node uses the array other than as an element of its own type.
bool isIrregularUse(const ir::Expr &node, const ir::Var &array);

/// In the order of execution, for the statements [begin, end) of the block.
std::vector<Access> accessesOf(ir::Block &block, size_t begin, size_t end, const Program &program, const Facts &known);

/// The same for a whole block, with streamed loops as repeats. Unlike registers, shared memory holds all their trips.
std::vector<Access> accessesOverAllTrips(ir::Block &block, Program program, const Facts &known);

/// Whether one thread may make accesses[first] and later accesses[second] at the same address. Between different
/// buffers it only says whether they come in that order.
bool mayPrecede(const std::vector<Access> &accesses, size_t first, size_t second, const Program &program);

} // namespace warpsmith::rewrite
