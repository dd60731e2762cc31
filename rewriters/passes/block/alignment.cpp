#include "rewriters/passes/block/alignment.h"

#include <algorithm>
#include <numeric>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr const char *kAligned = "wide accesses are aligned";

int modulo(int64_t value, int modulus) { return static_cast<int>((value % modulus + modulus) % modulus); }

Polynomial withoutMultiples(const Polynomial &value, int width) { return value - value.quotient(width) * width; }

Expr hasResidue(const Expr &value, int64_t modulus, int64_t residue) {
  const Expr remainder = value & (modulus - 1);
  return eq(remainder, residue);
}

class Aligner {
public:
  Aligner(Program &program, const Var &buffer, const Window &window, int width)
      : program_(program), buffer_(buffer), window_(window), width_(width) {}

  /// The residue, with the preconditions and phases entered in the program.
  std::optional<int> align(Polynomial rest, VarSet &settled) {
    std::vector<std::pair<Axis *, int64_t>> phased;
    for (Axis &axis : program_.nest.axes) {
      const auto step = rest.coefficientOf(ir::ref(axis.origin)).value_or(0).asConstant();
      if (!step || *step % width_ == 0) continue;
      if (axis.isWholeTile() && axis.interior.begin.asConstant()) {
        rest = rest.replaced(ir::ref(axis.origin), axis.interior.begin);
        continue;
      }
      if (*step * axis.tile % width_ != 0) return std::nullopt;
      phased.emplace_back(&axis, *step);
      rest = rest.replaced(ir::ref(axis.origin), 0);
    }
    if (!alignRows(rest)) return std::nullopt;
    const auto base = alignStart(rest - rest.constantTerm());
    if (!base) return std::nullopt;

    int64_t residue = *base + rest.constantTerm();
    const int64_t firstColumn = window_.cells.begin()->front() * sizeOf(window_.type);
    for (const auto &[axis, step] : phased) {
      if (settled.insert(axis->origin).second) {
        axis->phase = 0;
        for (int phase = axis->tile; phase-- > 0;)
          if (modulo(residue + firstColumn + step * phase, width_) == 0) axis->phase = phase;
      }
      residue += step * *axis->phase;
    }
    return modulo(residue, width_);
  }

private:
  bool requireMultiple(const Polynomial &bytes) {
    const Polynomial odd = withoutMultiples(bytes, width_);
    if (odd == 0) return true;
    if (odd.asConstant() || program_.schedule.anyAlignment) return false;
    const int64_t shared = std::gcd<int64_t>(odd.content(), width_);
    // An odd factor, such as 3 for RGB, has no bearing on powers of two.
    if (!program_.plan.require(hasResidue(hostExpr(odd.quotient(odd.content())), width_ / shared, 0), kAligned))
      return false;
    program_.plan.needsAlignedRows = true;
    multiples_.push_back(odd);
    return true;
  }

  /// Requires that nothing that varies can change the residue, and takes those terms out.
  bool alignRows(Polynomial &rest) {
    for (size_t level = 0; level < window_.strides.size(); ++level) {
      const bool moves = std::ranges::any_of(window_.cells, [&](const Cell &cell) { return cell[level + 1] != 0; });
      if (moves && !requireMultiple(window_.strides[level])) return false;
    }
    std::map<facts::Monomial, Polynomial, facts::MonomialOrder> byVarying;
    for (const auto &[monomial, coefficient] : rest.terms()) {
      facts::Monomial uniform, varying;
      for (const Expr &atom : monomial) (Facts::isUniform(atom) ? uniform : varying).push_back(atom);
      byVarying[varying] = byVarying[varying] + Polynomial(uniform, coefficient);
    }
    rest = byVarying[{}];
    byVarying.erase(facts::Monomial());
    return std::ranges::all_of(byVarying, [&](const auto &entry) { return requireMultiple(entry.second); });
  }

  /// As `base + n` is beside `base`. Its alignment changes with n.
  bool isLaterSlice() const {
    const Sample &sample = program_.plan.sample;
    const auto value = sample.values.find(buffer_);
    const Allocation *whole = value == sample.values.end() ? nullptr : sample.allocationAt(value->second.bits);
    return whole != nullptr && std::ranges::any_of(sample.values, [&](const auto &other) {
             return isMemory(other.first) && other.second.bits < value->second.bits &&
                    sample.allocationAt(other.second.bits) == whole;
           });
  }

  /// The residue of the buffer's address plus a uniform offset.
  std::optional<int> alignStart(Polynomial offset) {
    for (const Polynomial &multiple : multiples_) offset = offset - offset.quotient(multiple) * multiple;
    const int64_t leftOver = offset.constantTerm();
    offset = withoutMultiples(offset - leftOver, width_);
    if (offset == 0 && std::max(buffer_->alignment, sizeOf(buffer_->type)) >= width_) return modulo(leftOver, width_);
    const bool followsSizes = offset != 0 || isLaterSlice();
    if (followsSizes && program_.schedule.anyAlignment) return std::nullopt;
    program_.plan.needsAlignedRows |= followsSizes;
    const Expr base = cast(Type::I64, ir::ref(buffer_)), start = offset == 0 ? base : base + hostExpr(offset);
    const auto address = evaluate(start, program_.plan.sample);
    if (!address || !program_.plan.require(hasResidue(start, width_, modulo(address->bits, width_)), kAligned))
      return std::nullopt;
    return modulo(address->bits + leftOver, width_);
  }

  Program &program_;
  const Var &buffer_;
  const Window &window_;
  int width_;
  std::vector<Polynomial> multiples_;
};

/// The anchor as far as alignment goes. A sum that may wrap does so by far more than any access is wide, and the
/// counter of a loop with longer steps stands for the number of its trip.
Polynomial residueOfAnchor(Polynomial anchor, const Program &program) {
  std::optional<Facts> known;
  const auto residueOf = [&](const Expr &value) {
    if (!known) known.emplace(program.nest.body, program.context());
    return known->residueOf(value);
  };
  for (const Expr &atom : anchor.atoms())
    if (!atom->operands.empty() && sizeOf(atom->type) >= 4) anchor = anchor.replaced(atom, residueOf(atom));
  std::vector<const For *> innerFirst;
  forEachStmt(program.nest.body, [&](const Stmt &stmt) {
    if (stmt.as<For>() && integerValue(stmt.as<For>()->step) != 1)
      innerFirst.insert(innerFirst.begin(), stmt.as<For>());
  });
  for (const For *loop : innerFirst)
    if (anchor.mentions({loop->counter}))
      anchor = anchor.replaced(ir::ref(loop->counter),
                               residueOf(loop->begin) + residueOf(loop->step) * Polynomial::of(loop->counter));
  return anchor;
}

} // namespace

Alignment align(Program &program, const Var &buffer, const Window &window, int widest) {
  const Polynomial anchor = residueOfAnchor(window.anchor, program);
  // Nothing narrower than a word is worth a precondition.
  for (int width = widest; width > sizeOf(window.type) && width >= 4; width /= 2) {
    Program trial = program;
    const auto residue = Aligner(trial, buffer, window, width).align(anchor, program.nest.settledPhases);
    if (!residue) continue;
    program.plan = trial.plan;
    program.nest.axes = trial.nest.axes;
    return {width, *residue};
  }
  return {sizeOf(window.type), 0};
}

} // namespace warpsmith::rewrite
