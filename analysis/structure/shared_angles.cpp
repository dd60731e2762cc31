#include "analysis/structure/shared_angles.h"

#include "analysis/ir/walk.h"
#include "analysis/structure/motion.h"

#include <algorithm>

namespace warpsmith::structure {
namespace {

using namespace ir;

class AnglePairer {
public:
  AnglePairer(bool onlyPaired, const AngleSharer &share) : onlyPaired_(onlyPaired), share_(share) {}

  void visit(Block &block) const {
    Block result;
    for (size_t at = 0; at < block.size(); ++at) {
      std::set<Expr, ByStructure> offered;
      while (const Expr angle = nextAngle(block[at], offered)) pair(angle, std::span(block).subspan(at), result);
      for (Block *inner : blocksOf(block[at])) visit(*inner);
      result.push_back(std::move(block[at]));
    }
    block = std::move(result);
  }

private:
  /// 0 for a sine and 1 for a cosine.
  std::optional<size_t> sideOf(const Expr &node) const {
    const auto is = [&](const char *paired, std::string_view single) {
      return node->name == paired || (!onlyPaired_ && node->runTimeOperands != 0 &&
                                      (node->name == single || node->name == single.substr(0, 3)));
    };
    if (node->op != Op::Call || !node->code.empty()) return std::nullopt;
    return is(kPairedSine, "sinf") ? std::optional(0) : is(kPairedCosine, "cosf") ? std::optional(1) : std::nullopt;
  }

  Expr nextAngle(const Stmt &stmt, std::set<Expr, ByStructure> &offered) const {
    Expr found;
    if (stmt.as<While>()) return found;
    for (const Expr &expr : expressionsOf(stmt))
      forEachSureNode(expr, [&](const Expr &node) {
        if (!found && sideOf(node) && offered.insert(node->operands[0]).second) found = node->operands[0];
      });
    return found;
  }

  /// Adds the expressions that see the angle as the first statement does.
  static void gather(std::span<Stmt> statements, const Expr &angle, std::vector<Expr *> &slots) {
    for (Stmt &stmt : statements) {
      const bool changes = disturbs(stmt, angle);
      if (changes && (stmt.as<While>() || stmt.as<For>())) return;
      std::ranges::copy(expressionsOf(stmt), std::back_inserter(slots));
      for (Block *inner : blocksOf(stmt)) gather(*inner, angle, slots);
      if (changes) return;
    }
  }

  void pair(const Expr &angle, std::span<Stmt> statements, Block &before) const {
    std::vector<Expr *> slots;
    gather(statements, angle, slots);
    const auto sideFor = [&](const Expr &node) {
      return sideOf(node) && same(node->operands[0], angle) ? sideOf(node) : std::nullopt;
    };
    const auto isTaken = [&](size_t side) {
      return std::ranges::any_of(slots, [&](const Expr *slot) {
        return anyNode(*slot, [&](const Expr &node) { return sideFor(node) == side; });
      });
    };
    if (!isTaken(0) || !isTaken(1)) return;
    const std::array<Expr, 2> results = share_(angle, before);
    for (Expr *slot : slots)
      *slot = transform(*slot, [&](const Expr &node) { return sideFor(node) ? results.at(*sideFor(node)) : node; });
  }

  bool onlyPaired_;
  const AngleSharer &share_;
};

} // namespace

void shareAngles(Block &body, bool onlyPaired, const AngleSharer &share) { AnglePairer(onlyPaired, share).visit(body); }

Block withSincosCalls(Block body) {
  shareAngles(body, true, [](const Expr &angle, Block &before) {
    const Var sine = makeLocal("sine", angle->type), cosine = makeLocal("cosine", angle->type);
    const std::string name = angle->type == Type::F32 ? "sincosf" : "sincos";
    append(before, {Stmt{Declare{sine, nullptr}}, Stmt{Declare{cosine, nullptr}},
                    Stmt{Effect{.kind = EffectKind::Opaque,
                                .name = name,
                                .arguments = {angle, ir::ref(sine), ir::ref(cosine)},
                                .code = "::" + name + "($0, &$1, &$2);",
                                .outputs = 2}}});
    return std::array{ir::ref(sine), ir::ref(cosine)};
  });
  return body;
}

} // namespace warpsmith::structure
