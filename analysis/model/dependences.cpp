#include "analysis/model/dependences.h"

#include "analysis/ir/walk.h"

namespace warpsmith::model {

using namespace ir;

bool Sources::add(const Sources &other) {
  const auto before = std::tuple(variables.size(), threadAxes, blockAxes);
  variables.insert(other.variables.begin(), other.variables.end());
  threadAxes |= other.threadAxes;
  blockAxes |= other.blockAxes;
  return before != std::tuple(variables.size(), threadAxes, blockAxes);
}

Dependences::Dependences(const Block &body, bool throughControl) : throughControl_(throughControl) {
  for (changed_ = true; changed_;) {
    changed_ = false;
    visit(body);
  }
  forEachNode(body, [&](const Expr &node) {
    if (node->op == Op::Load) steering_.add(of(node->operands[0]));
  });
  for (const auto &[loop, sources] : exits_) steering_.add(sources);
}

Sources Dependences::of(const Expr &expr) const {
  Sources result;
  if (expr->op == Op::ThreadIdx) result.threadAxes = 1U << expr->dimension;
  if (expr->op == Op::BlockIdx) result.blockAxes = 1U << expr->dimension;
  if (expr->op != Op::Load && expr->op != Op::Variable) {
    for (const Expr &operand : expr->operands) result.add(of(operand));
    return result;
  }
  const Var &variable = expr->variable;
  if (expr->op == Op::Variable && isMemory(variable)) return result;
  if (const auto found = sources_.find(variable); found != sources_.end()) result = found->second;
  if (variable->storage != Storage::Local) result.variables.insert(variable);
  return result;
}

void Dependences::flow(const Var &variable, Sources sources) {
  if (throughControl_)
    for (size_t level = depths_[variable]; level < control_.size(); ++level) sources.add(control_[level]);
  changed_ |= sources_[variable].add(sources);
}

void Dependences::visit(const Block &block) {
  for (const Stmt &stmt : block) visit(stmt);
}

void Dependences::visitLoop(const Stmt &loop, const Block &body, const Sources &bounds) {
  changed_ |= exits_[&loop].add(bounds);
  loops_.emplace_back(&loop, control_.size());
  control_.push_back(exits_[&loop]);
  visit(body);
  control_.pop_back();
  loops_.pop_back();
}

void Dependences::visit(const Stmt &stmt) {
  if (const Var declared = declaredBy(stmt)) depths_[declared] = control_.size();
  Sources used;
  for (const Expr &expr : expressionsOf(stmt))
    if (expr) used.add(of(expr));

  if (const auto *branch = stmt.as<If>()) {
    control_.push_back(used);
    visit(branch->then);
    visit(branch->otherwise);
    control_.pop_back();
  } else if (const auto *counted = stmt.as<For>()) {
    Sources counter{{counted->counter}};
    counter.add(of(counted->begin));
    counter.add(of(counted->step));
    flow(counted->counter, counter);
    visitLoop(stmt, counted->body, used);
  } else if (const auto *loop = stmt.as<While>()) {
    visitLoop(stmt, loop->body, used);
  } else if (stmt.as<Break>()) {
    for (size_t level = loops_.back().second; level < control_.size(); ++level)
      changed_ |= exits_[loops_.back().first].add(control_[level]);
  } else if (const auto *assign = stmt.as<Assign>()) {
    flow(assign->variable, used);
  } else {
    if (const Var declared = declaredBy(stmt)) flow(declared, used);
    if (const Expr target = targetOf(stmt)) flow(target->variable, used);
  }
}

} // namespace warpsmith::model
