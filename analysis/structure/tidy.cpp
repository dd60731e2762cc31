#include "analysis/structure/tidy.h"

#include "analysis/ir/walk.h"
#include "analysis/structure/arithmetic.h"
#include "analysis/structure/dead_code.h"
#include "analysis/structure/motion.h"

#include <algorithm>

namespace warpsmith::structure {

using namespace ir;

namespace {

void eraseAt(Block &block, size_t index) { block.erase(block.begin() + static_cast<std::ptrdiff_t>(index)); }

bool anyTouches(std::span<const Stmt> statements, const Var &variable) {
  return std::ranges::any_of(statements, [&](const Stmt &stmt) { return touches(stmt, variable); });
}

/// Turns the assignment that precedes every use of `variable` into its declaration, if there is one.
bool declareAtFirstAssignment(std::span<Stmt> statements, const Var &variable) {
  const auto first = std::ranges::find_if(statements, [&](const Stmt &stmt) { return touches(stmt, variable); });
  if (first == statements.end() || directReads(*first, variable) > 0) return false;
  if (const auto *assign = first->as<Assign>()) {
    first->node = Declare{variable, assign->value};
    return true;
  }
  if (anyTouches({first + 1, statements.end()}, variable)) return false;
  std::vector<Block *> users = blocksOf(*first);
  std::erase_if(users, [&](const Block *inner) { return !anyTouches(*inner, variable); });
  return users.size() == 1 && declareAtFirstAssignment(*users[0], variable);
}

void sinkDeclarations(Block &block) {
  for (size_t i = block.size(); i-- > 0;) {
    const auto *declare = block[i].as<Declare>();
    if (!declare || declare->value || isMemory(declare->variable)) continue;
    if (declareAtFirstAssignment(std::span(block).subspan(i + 1), declare->variable)) eraseAt(block, i);
  }
}

void replaceReads(Stmt &stmt, const VarMap<Expr> &values) {
  for (Expr *slot : expressionsOf(stmt)) *slot = substitute(*slot, values);
  for (Block *inner : blocksOf(stmt)) substitute(*inner, values);
}

class Folder {
public:
  Folder(const Block &body, const VarSet &temporaries) : temporaries_(temporaries), assigned_(changedIn(body)) {
    forEachNode(body, [&](const Expr &node) {
      if (node->variable) ++reads_[node->variable];
    });
  }

  void fold(Block &block) {
    for (size_t i = 0; i < block.size();) {
      delayIncrement(block, i);
      if (forward(block, i) || takeOver(block, i))
        eraseAt(block, i);
      else
        ++i;
    }
  }

private:
  const Declare *foldable(const Stmt &stmt) const {
    const auto *declare = stmt.as<Declare>();
    if (!declare || !declare->value) return nullptr;
    return temporaries_.contains(declare->variable) && !assigned_.contains(declare->variable) ? declare : nullptr;
  }

  /// `old = n; n = n + 1; a[old] = v` does the store first, so that it can use `n` itself.
  void delayIncrement(Block &block, size_t index) const {
    const Declare *copy = foldable(block[index]);
    if (!copy || copy->value->op != Op::Variable || index + 2 >= block.size()) return;
    const auto *increment = block[index + 1].as<Assign>();
    const Stmt &user = block[index + 2];
    if (!increment || increment->variable != copy->value->variable || !blocksOf(user).empty()) return;
    if (directReads(user, copy->variable) > 0 && !touches(user, increment->variable) &&
        !disturbs(user, increment->value))
      std::swap(block[index + 1], block[index + 2]);
  }

  /// Puts a temporary's value where it is read.
  bool forward(Block &block, size_t index) {
    const Declare *declare = foldable(block[index]);
    if (!declare) return false;
    const auto &[variable, value] = *declare;
    const int total = reads_[variable];
    if (total != 1 && !isAtom(value)) return false;
    size_t end = index + 1;
    for (int seen = 0; seen < total; ++end) {
      if (end == block.size()) return false;
      const Stmt &stmt = block[end];
      const int here = reads(stmt, variable), direct = directReads(stmt, variable);
      const bool isLoop = stmt.as<While>() || stmt.as<For>();
      if (here > 0 && !isAtom(value) && (direct == 0 || (isLoop && hasLoad(value)))) return false;
      seen += here;
      const bool readBeforeItActs = seen == total && here == direct && !isLoop;
      if (!readBeforeItActs && disturbs(stmt, value)) return false;
    }
    for (size_t i = index + 1; i < end; ++i) replaceReads(block[i], {{variable, value}});
    if (value->op == Op::Variable) reads_[value->variable] += total - 1;
    return true;
  }

  /// Where a variable starts as the last use of a temporary, it replaces that temporary altogether.
  bool takeOver(Block &block, size_t index) {
    const auto *declare = block[index].as<Declare>();
    if (!declare || !declare->value || declare->value->op != Op::Variable) return false;
    const Var heir = declare->variable, temporary = declare->value->variable;
    if (!temporaries_.contains(temporary) || anyTouches(std::span(block).subspan(index + 1), temporary)) return false;
    if (std::ranges::none_of(block, [&](const Stmt &stmt) { return declaredBy(stmt) == temporary; })) return false;
    rename(block, {{temporary, heir}});
    reads_[heir] += reads_[temporary] - 1;
    if (assigned_.contains(temporary)) assigned_.insert(heir);
    return true;
  }

  const VarSet &temporaries_;
  VarSet assigned_;
  VarMap<int> reads_;
};

} // namespace

void tidy(Block &body, const VarSet &temporaries) {
  removeOverwrittenValues(body);
  editEachBlock(body, sinkDeclarations);
  Folder folder(body, temporaries);
  editEachBlock(body, [&](Block &block) { folder.fold(block); });
}

} // namespace warpsmith::structure
