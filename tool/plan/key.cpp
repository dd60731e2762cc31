// Stored plans hold these digests, so what is written here must not change. The fixture in the tests sees to that.
#include "tool/plan/key.h"

#include "analysis/ir/walk.h"
#include "runtime/compile/cache.h"
#include "support/text.h"

namespace warpsmith::tool {
namespace {

using namespace ir;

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
         << expr->dimension << ' ' << expr->unit << ' ' << expr->name;
    if (expr->variable) add(expr->variable);
    for (const Expr &operand : expr->operands) add(operand);
    text << ')';
  }

  void add(const Block &block) {
    text << '{';
    for (const Stmt &stmt : block) {
      text << ';' << stmt.node.index();
      if (const Var set = stmt.as<Assign>() ? stmt.as<Assign>()->variable : declaredBy(stmt)) add(set);
      if (const auto *effect = stmt.as<Effect>()) text << effect->name;
      if (const auto *loop = stmt.as<For>()) text << 'u' << static_cast<int>(loop->unrolling);
      for (const Expr &expr : expressionsOf(stmt)) add(expr);
      for (const Block *inner : blocksOf(stmt)) add(*inner);
    }
    text << '}';
  }

private:
  VarMap<size_t> numbers_;
};

std::string whatItFixes(const frontend::LaunchSite &site) {
  std::string text;
  for (const std::optional<uint32_t> &side : site.block) text += concat(side.value_or(0), "x");
  for (const auto &[position, value] : site.constantArguments) text += concat(" ", position, "=", value.bits);
  return text;
}

} // namespace

std::string keyOf(const frontend::KernelSource &source, const frontend::Toolchain &toolchain) {
  const auto *kernel = std::get_if<Kernel>(&source.lifted);
  if (!kernel || source.obstacle) return "";
  Fingerprint print;
  for (const Var &parameter : kernel->parameters) print.add(parameter);
  print.add(kernel->body);
  for (const Expr &assertion : kernel->assertions) print.add(assertion);
  std::set<std::string> sites;
  for (const frontend::LaunchSite &site : source.sites)
    if (!site.obstacle) sites.insert(whatItFixes(site));
  for (const std::string &site : sites) print.text << '\n' << site;
  print.text << '\n' << kernel->maxThreadsPerBlock << ' ' << join(toolchain.nvrtcOptions, " ");
  // Another release of nvcc may fuse other products, and the plan pins those of the one that it was made with.
  if (anyNode(kernel->body, [](const Expr &node) { return node->op == Op::Mul && isFloat(node->type); }))
    print.text << " nvcc " << toolchain.nvcc.version.substr(0, toolchain.nvcc.version.rfind('.'));
  return runtime::digest(print.text.str()).substr(0, 24);
}

} // namespace warpsmith::tool
