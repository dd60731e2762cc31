#include "rewriters/passes/late/texture.h"

#include "rewriters/analyses/access.h"
#include "rewriters/analyses/alias.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr const char *kSuitsTexture = "the buffer suits a texture";

/// An int limited to [0, last].
struct Clamp {
  Expr value;
  Polynomial last;
};

/// The other operand of a minimum or maximum, if one of them passes the test.
Expr beside(const Expr &node, Op op, const std::function<bool(const Expr &)> &isBound) {
  if (node->op != op) return nullptr;
  return isBound(node->operands[1]) ? node->operands[0] : isBound(node->operands[0]) ? node->operands[1] : nullptr;
}

/// Either bound may come first, and the outer one may be a test, as long as `last` is not negative.
std::optional<Clamp> asClamp(const Expr &atom, const Facts &known) {
  if (atom->type != Type::I32) return std::nullopt;
  Polynomial last;
  const auto isZero = [](const Expr &bound) { return integerValue(bound) == 0; };
  const auto isLast = [&](const Expr &bound) { return Facts::isUniform(last = known.valueOf(bound)); };
  Expr value;
  if (const Expr inner = beside(atom, Op::Max, isZero)) value = beside(known.expand(inner), Op::Min, isLast);
  if (const Expr inner = beside(atom, Op::Min, isLast)) value = beside(known.expand(inner), Op::Max, isZero);
  if (atom->op == Op::Select && atom->operands[0]->op == Op::Lt && isZero(atom->operands[0]->operands[1]) &&
      isZero(atom->operands[1])) {
    value = beside(atom->operands[2], Op::Min, isLast);
    if (value && !same(value, atom->operands[0]->operands[0])) value = nullptr;
  }
  return value ? std::optional(Clamp{value, last}) : std::nullopt;
}

/// A Load of `row * pitch + column`, with both clamped.
struct ImageRead {
  Clamp column, row;
  Polynomial pitch;
};

std::optional<ImageRead> asImageRead(const Expr &node, const Facts &known) {
  const Polynomial offset = known.offsetOf(node);
  std::vector<Expr> coordinates = offset.atoms();
  std::erase_if(coordinates, [](const Expr &atom) { return Facts::isUniform(atom); });
  if (coordinates.size() != 2) return std::nullopt;
  if (offset.coefficientOf(coordinates[0]) != Polynomial(sizeOf(node->type))) std::swap(coordinates[0], coordinates[1]);
  const Polynomial pitch = offset.coefficientOf(coordinates[1]).value_or(0);
  const auto column = asClamp(coordinates[0], known), row = asClamp(coordinates[1], known);
  if (!column || !row || !Facts::isUniform(pitch) ||
      offset != Polynomial::of(coordinates[0]) * sizeOf(node->type) + Polynomial::of(coordinates[1]) * pitch)
    return std::nullopt;
  return ImageRead{*column, *row, pitch};
}

class TextureBinder {
public:
  TextureBinder(Program &program, Var buffer)
      : program_(program), known_(program.facts()), buffer_(std::move(buffer)) {}

  /// Returns why not, or nothing.
  std::string bind() {
    const Type type = buffer_->type;
    if (sizeOf(type) > 4 || type == Type::Bool) return "its elements are not numbers of up to 32 bits";
    const auto isOtherAccess = [&](const Expr &node) { return isIrregularUse(node, buffer_); };
    const auto isWide = [&](const Stmt &stmt) {
      return stmt.as<Transfer>() && stmt.as<Transfer>()->memory->variable == buffer_;
    };
    if (anyNode(program_.nest.body, isOtherAccess) || anyStmt(program_.nest.body, isWide))
      return "it is read in wider or mixed accesses";
    if (program_.schedule.anyAlignment) return "a texture has to be aligned";
    if (!makeUnwritten(program_, buffer_)) return "the kernel may write it";
    if (!requireMultiple(cast(Type::I64, ir::ref(buffer_)), program_.target.texture.alignment))
      return "its address is not a multiple of 512";
    // A view into a buffer is seldom that well aligned, so another variant has to stand behind this one.
    program_.plan.needsAlignedRows = true;
    const Program before = program_;
    if (bindPitched()) return "";
    program_.plan = before.plan;
    return bindLinear() ? "" : "its indices cannot be shown to lie between 0 and 2^27";
  }

private:
  bool requireMultiple(const Expr &value, int64_t factor) {
    return program_.plan.require(eq(value & (factor - 1), 0), kSuitsTexture);
  }

  void replaceLoads(const std::array<Expr, 3> &shape, const char *function,
                    const std::function<std::vector<Expr>(const Expr &)> &coordinatesOf) {
    const Var handle =
        makeVariable({.name = buffer_->name + "_texture", .type = Type::U64, .storage = Storage::Parameter});
    program_.plan.textures.push_back({handle, buffer_, buffer_->type, shape[0], shape[1], shape[2]});
    // From the outside in, since an index is understood only while its loads are loads.
    const ExprMap fetch = [&](const Expr &node) {
      std::vector<Expr> operands = node->variable == buffer_ ? coordinatesOf(node) : node->operands;
      for (Expr &operand : operands) operand = fetch(operand);
      if (node->variable != buffer_) return withOperands(node, std::move(operands));
      operands.insert(operands.begin(), ir::ref(handle));
      return call(node->type, concat(function, "<", spelling(node->type), ">"), std::move(operands));
    };
    editEachStmt(program_.nest.body, [&](Stmt &stmt) {
      for (Expr *slot : expressionsOf(stmt)) *slot = fetch(*slot);
    });
  }

  bool bindPitched() {
    std::optional<std::array<Polynomial, 3>> shape;
    const bool strays = anyNode(program_.nest.body, [&](const Expr &node) {
      if (node->variable != buffer_) return false;
      const auto read = asImageRead(node, known_);
      if (!read) return true;
      const std::array own{read->column.last + 1, read->row.last + 1, read->pitch};
      return *(shape = shape.value_or(own)) != own;
    });
    if (strays) return false;
    const auto &[width, height, pitch] = *shape;
    for (const Polynomial &slack : {width - 1, height - 1, program_.target.texture.longestSide - width,
                                    program_.target.texture.longestSide - height, pitch - width * sizeOf(buffer_->type),
                                    program_.target.texture.longestPitch - pitch})
      if (!program_.plan.requireNonNegative(slack, kSuitsTexture)) return false;
    if (!requireMultiple(hostExpr(pitch), program_.target.texture.pitchAlignment)) return false;
    replaceLoads({hostExpr(width), hostExpr(height), hostExpr(pitch)}, "tex2D", [&](const Expr &node) {
      const ImageRead read = *asImageRead(node, known_);
      return std::vector{cast(Type::F32, read.column.value), cast(Type::F32, read.row.value)};
    });
    return true;
  }

  bool bindLinear() {
    const auto *footprint = footprintOf(program_, buffer_);
    if (!footprint) return false;
    const Expr start = cast(Type::I64, ir::ref(buffer_)), zero = integer(Type::I64, 0);
    const Expr texels = (footprint->second - start) / sizeOf(buffer_->type);
    for (const Expr &check : {ge(footprint->first, start), le(texels, program_.target.texture.mostLinearTexels)})
      if (!program_.plan.require(check, kSuitsTexture)) return false;
    replaceLoads({texels, zero, zero}, "tex1Dfetch",
                 [](const Expr &node) { return std::vector{cast(Type::I32, node->operands[0])}; });
    return true;
  }

  Program &program_;
  Facts known_;
  Var buffer_;
};

} // namespace

void readThroughTextures(Program &program) {
  std::vector<std::string> names;
  const VarSet written = changedIn(program.nest.body);
  for (const Var &buffer : mentionedIn(program.nest.body)) {
    if (buffer->storage != Storage::Buffer || written.contains(buffer)) continue;
    Program trial = program;
    if (const std::string obstacle = TextureBinder(trial, buffer).bind(); !obstacle.empty()) {
      program.log.decline(Rewrite::Texture, concat(buffer->name, " gets no texture: ", obstacle));
      continue;
    }
    program = std::move(trial);
    names.push_back(concat(buffer->name, integerValue(program.plan.textures.back().pitch) == 0 ? "" : " (2D)"));
  }
  if (names.empty()) return program.log.decline(Rewrite::Texture, "the kernel has no buffer that it only reads");
  program.log.note(Rewrite::Texture, join(names, " "));
}

} // namespace warpsmith::rewrite
