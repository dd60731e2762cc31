// Stored plans hold digests of this text, so it must not change. The fixture in the tests sees to that.
#include "analysis/ir/fingerprint.h"

#include "analysis/ir/walk.h"

#include <sstream>

namespace warpsmith::ir {
namespace {

class Fingerprint {
public:
  std::ostringstream text;

  void add(const Var &variable) {
    const auto [entry, isNew] = numbers_.try_emplace(variable, numbers_.size());
    text << 'v' << entry->second;
    if (!isNew) return;
    text << '<' << spelling(variable->type) << ' ' << static_cast<int>(variable->storage) << ' ' << variable->count
         << ' ' << variable->alignment << ' ' << variable->isRestrict << ' ' << variable->source;
    for (const Scalar &value : variable->initial) text << ' ' << value.bits;
    text << '>';
  }

  void add(const Expr &expr) {
    text << '(' << static_cast<int>(expr->op) << ' ' << spelling(expr->type) << ' ' << expr->value.bits << ' '
         << expr->dimension << ' ' << expr->unit << ' ' << expr->name << expr->code;
    if (expr->variable) add(expr->variable);
    for (const Expr &operand : expr->operands) add(operand);
    text << ')';
  }

  void add(const Block &block) {
    text << '{';
    for (const Stmt &stmt : block) {
      text << ';' << stmt.node.index();
      if (const Var set = setBy(stmt)) add(set);
      if (const auto *effect = stmt.as<Effect>()) text << effect->name << effect->code;
      if (const auto *loop = stmt.as<For>()) text << 'u' << static_cast<int>(loop->unrolling);
      for (const Expr &expr : expressionsOf(stmt)) add(expr);
      for (const Block *inner : blocksOf(stmt)) add(*inner);
    }
    text << '}';
  }

private:
  VarMap<size_t> numbers_;
};

} // namespace

std::string fingerprintOf(const Kernel &kernel) {
  Fingerprint print;
  for (const Var &parameter : kernel.parameters) print.add(parameter);
  print.add(kernel.body);
  for (const Expr &assertion : kernel.assertions) print.add(assertion);
  return print.text.str();
}

} // namespace warpsmith::ir
