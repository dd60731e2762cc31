// Index analysis: polynomials, ranges, wrap-around, C's division, and bounds.
#include "analysis/facts/facts.h"
#include "analysis/ir/evaluate.h"
#include "rewriters/core/simplify_expr.h"

#include <gtest/gtest.h>

namespace warpsmith::facts {
namespace {

using namespace ir;

Expr operator+(const Expr &a, const Expr &b) { return binary(Op::Add, a, b); }
Expr operator-(const Expr &a, const Expr &b) { return binary(Op::Sub, a, b); }
Expr operator*(const Expr &a, const Expr &b) { return binary(Op::Mul, a, b); }
Expr operator/(const Expr &a, const Expr &b) { return binary(Op::Div, a, b); }
Expr operator%(const Expr &a, const Expr &b) { return binary(Op::Rem, a, b); }
Expr number(int64_t value) { return integer(Type::I32, value); }
Expr asUnsigned(const Expr &value) { return cast(Type::U32, value); }
Expr parameter(const char *name, Type type = Type::I32) {
  return ir::ref(makeVariable({.name = name, .type = type, .storage = Storage::Parameter}));
}

/// Axes 0 <= x < w and 0 <= y < h, and an int `any` of which nothing is known. Capitals are their polynomials.
class Analysis : public testing::Test {
protected:
  Facts over(const Block &body = {}) const {
    Context context{.nonNegative = {W - 1, H - 1}};
    context.axes[x->variable] = {{0}, {W - 1}, {0, 1 << 15}};
    context.axes[y->variable] = {{0}, {H - 1}, {0, 1 << 15}};
    return {body, context};
  }

  std::pair<int64_t, int64_t> range(const Expr &expr) const {
    const Interval found = known.rangeOf(expr);
    return {found.low, found.high};
  }

  /// The value to which the node simplifies, if it does.
  std::optional<Polynomial> simplified(const Expr &node) const {
    const Expr simpler = rewrite::simplifyNode(node, known);
    return simpler ? std::optional(known.valueOf(simpler)) : std::nullopt;
  }

  const Expr x = ir::ref(makeLocal("x", Type::I32)), y = ir::ref(makeLocal("y", Type::I32));
  const Expr w = parameter("w"), h = parameter("h"), any = parameter("any");
  const Polynomial X = Polynomial::of(x), Y = Polynomial::of(y), W = Polynomial::of(w), H = Polynomial::of(h);
  const Facts known = over();
};

using Range = std::pair<int64_t, int64_t>;

TEST_F(Analysis, PolynomialsHaveOneForm) {
  EXPECT_EQ((X + 1) * (X - 1), X * X - 1);
  EXPECT_EQ(Y * W + X, X + W * Y);
  EXPECT_NE(Y * W + X, X * W + Y);
  EXPECT_EQ((X + 3 - X).asConstant(), 3);
  EXPECT_EQ((X + 3).asConstant(), std::nullopt);
  EXPECT_TRUE((X - X).terms().empty());
}

TEST_F(Analysis, PolynomialsComeApart) {
  const Polynomial offset = ((Y + 1) * W + X) * 12 + 8;
  EXPECT_EQ(offset.coefficientOf(y), W * 12);
  EXPECT_EQ(offset.coefficientOf(h), Polynomial(0));
  EXPECT_EQ((X * X).coefficientOf(x), std::nullopt);
  EXPECT_EQ(offset.quotient(W * 4), Y * 3 + 3);
  EXPECT_EQ(offset.replaced(y, -1), X * 12 + 8);
  EXPECT_EQ(offset.content(), 4);
  EXPECT_EQ(offset.constantTerm(), 8);
}

TEST_F(Analysis, ACoefficientNeverOverflowsSilently) {
  EXPECT_THROW(X * INT64_MAX + X, std::overflow_error);
  EXPECT_THROW(X * INT64_MAX * 2, std::overflow_error);
  const Expr large = integer(Type::I64, 1 << 30), product = cast(Type::I64, any) * large * large * large;
  EXPECT_GT(known.rangeOf(known.valueOf(product)).high, INT32_MAX);
}

TEST_F(Analysis, EverySpellingOfAnIndexIsOnePolynomial) {
  const Var row = makeLocal("row", Type::I32);
  const Facts named = over({Stmt{Declare{row, y + number(1)}}});
  for (const Expr &index : {(y + number(1)) * w + x, x + w + w * y, ir::ref(row) * w - unary(Op::Neg, x),
                            cast(Type::I64, y + number(1)) * cast(Type::I64, w) + cast(Type::I64, x)})
    EXPECT_EQ(named.valueOf(index), Y * W + W + X);
  EXPECT_EQ(known.valueOf(binary(Op::Shl, x, number(2))), X * 4);
}

TEST_F(Analysis, AnAssignedVariableOrALoadIsOpaque) {
  const Var moving = makeLocal("moving", Type::I32), loaded = makeLocal("loaded", Type::I32);
  const Var buffer = makeVariable({.name = "in", .type = Type::I32, .storage = Storage::Buffer});
  const Facts body =
      over({Stmt{Declare{moving, x}}, Stmt{Assign{moving, y}}, Stmt{Declare{loaded, load(Type::I32, buffer, x, 4)}}});
  EXPECT_EQ(body.valueOf(ir::ref(moving)), Polynomial::of(moving));
  EXPECT_EQ(body.valueOf(ir::ref(loaded)), Polynomial::of(loaded));
  EXPECT_FALSE(body.isStable(ir::ref(moving)));
  EXPECT_TRUE(body.isStable(ir::ref(loaded)));
  EXPECT_EQ(body.offsetOf(load(Type::I32, buffer, x + number(1), 4)), X * 4 + 4);
}

TEST_F(Analysis, OnlyIntegersOfTheLaunchAreUniform) {
  EXPECT_TRUE(Facts::isUniform(asUnsigned(w) / builtin(Op::BlockDim, 0)));
  EXPECT_FALSE(Facts::isUniform(builtin(Op::BlockIdx, 0)));
  EXPECT_FALSE(Facts::isUniform(w + x));
  EXPECT_FALSE(Facts::isUniform(cast(Type::I32, parameter("scale", Type::F32))));
}

TEST_F(Analysis, AnUnsignedSumThatMayWrapHasOnlyAResidue) {
  const Expr left = asUnsigned(x) - asUnsigned(number(1));
  EXPECT_EQ(known.residueOf(left), X - 1);
  EXPECT_EQ(known.valueOf(left), Polynomial::of(left));
  EXPECT_EQ(known.valueOf(cast(Type::I64, left)), Polynomial::of(left));
  EXPECT_EQ(known.valueOf(cast(Type::I32, left)), X - 1);
  EXPECT_EQ(known.valueOf(left + asUnsigned(number(2))), X + 1);
  EXPECT_EQ(known.residueOf(asUnsigned(x) + asUnsigned(number(-1))), X - 1);
  EXPECT_EQ(known.valueOf(asUnsigned(number(-1))), Polynomial(UINT32_MAX));
}

TEST_F(Analysis, AConversionKeepsOnlyAValueThatFits) {
  EXPECT_EQ(known.valueOf(cast(Type::U16, x)), X);
  EXPECT_NE(known.valueOf(cast(Type::I16, x)), X);
  EXPECT_NE(known.valueOf(cast(Type::I32, cast(Type::U8, x))), X);
  EXPECT_NE(known.valueOf(asUnsigned(any)), Polynomial::of(any));
  EXPECT_EQ(known.valueOf(asUnsigned(w)), W);
}

TEST_F(Analysis, AComparisonRespectsWrapAround) {
  const Expr one = number(1);
  EXPECT_EQ(integerValue(rewrite::simplifyNode(binary(Op::Lt, x - one, w), known)), 1);
  EXPECT_EQ(rewrite::simplifyNode(binary(Op::Lt, asUnsigned(x) - asUnsigned(one), asUnsigned(w)), known), nullptr);
}

TEST_F(Analysis, DivisionTruncatesTowardsZero) {
  const Expr small = x % number(8) - number(5);
  EXPECT_EQ(range(small), Range(-5, 2));
  EXPECT_EQ(range(small / number(2)), Range(-2, 1));
  EXPECT_EQ(range(binary(Op::Shr, small, number(1))), Range(-3, 1));
  EXPECT_EQ(range(any % number(4)), Range(-3, 3));
  EXPECT_EQ(range(binary(Op::And, any, number(3))), Range(0, 3));
  EXPECT_EQ(range(x / any), Range(INT32_MIN, INT32_MAX));
}

TEST_F(Analysis, DividesTermByTermOnlyAboveZero) {
  EXPECT_EQ(simplified((y * w + x) / w), Y);
  EXPECT_EQ(simplified((y * w + x) % w), X);
  EXPECT_EQ(simplified((x + w) % w), X);
  EXPECT_EQ(simplified((x * number(4) + number(3)) / number(4)), X);
  EXPECT_EQ(simplified((y * w + x + number(1)) / w), std::nullopt);
  EXPECT_EQ(simplified((y * w + x - w) / w), std::nullopt);
  EXPECT_EQ(simplified((any * number(4) + number(3)) % number(4)), std::nullopt);
}

TEST_F(Analysis, ARangeThatMayWrapIsTheWholeType) {
  EXPECT_EQ(range(asUnsigned(x) - asUnsigned(number(1))), Range(0, UINT32_MAX));
  EXPECT_EQ(range(cast(Type::I8, x)), Range(-128, 127));
  EXPECT_EQ(range(binary(Op::Min, binary(Op::Max, any, number(0)), number(255))), Range(0, 255));
  EXPECT_EQ(range(builtin(Op::ThreadIdx, 2)), Range(0, 63));
  EXPECT_EQ(range(w), Range(1, INT32_MAX));
}

TEST_F(Analysis, ProvesBoundsOfProductsOfSymbols) {
  EXPECT_TRUE(known.provesNonNegative(Y * W + X));
  EXPECT_TRUE(known.provesNonNegative(W * H - 1 - (Y * W + X)));
  EXPECT_FALSE(known.provesNonNegative(W * H - 2 - (Y * W + X)));
  EXPECT_FALSE(known.provesNonNegative(Y * Polynomial::of(any)));
  EXPECT_TRUE(known.provesNonNegative(W - 1 - Polynomial::of(binary(Op::Min, x + any, w - number(1)))));
  EXPECT_TRUE(known.provesNonNegative(X - Polynomial::of(x / number(2)) * 2));
  EXPECT_FALSE(known.provesNonNegative(Polynomial::of(any) - Polynomial::of(any / number(2)) * 2));
}

TEST_F(Analysis, BoundsCountersFromTheInsideOut) {
  const Var outer = makeLocal("outer", Type::I32), inner = makeLocal("inner", Type::I32);
  const Facts loops =
      over({Stmt{For{outer, number(-2), number(3), number(1), {Stmt{For{inner, ir::ref(outer), x, number(1), {}}}}}}});
  const Polynomial index = (Y + Polynomial::of(outer)) * W + Polynomial::of(inner);
  EXPECT_EQ(loops.lowerBound(index), W * -2 - 2);
  EXPECT_EQ(loops.lowerBound(-index), -((H + 1) * W + W - 2));
  EXPECT_EQ(loops.lowerBound(index, y->variable), (Y - 2) * W - 2);
  EXPECT_EQ(loops.lowerBound(Y * Polynomial::of(any)), std::nullopt);
}

TEST_F(Analysis, ACounterThatMayWrapHasNoBounds) {
  const Var counter = makeLocal("counter", Type::U32);
  const auto startsAtFive = [&](int step) {
    const For loop{counter, asUnsigned(number(5)), asUnsigned(any), asUnsigned(number(step)), {}};
    return over({Stmt{loop}}).provesNonNegative(Polynomial::of(counter) - 5);
  };
  EXPECT_TRUE(startsAtFive(1));
  EXPECT_FALSE(startsAtFive(2));
}

TEST_F(Analysis, AnAssumptionIsKeptOnlyIfTheAttemptSucceeds) {
  std::vector<Polynomial> assumed;
  const Assumer assumer = [&](const Polynomial &value) -> Commitment {
    return [&assumed, value] { assumed.push_back(value); };
  };
  const Expr left = asUnsigned(x) - asUnsigned(number(1));
  EXPECT_FALSE(known.assuming(assumer, [&] { return known.valueOf(left) == X; }));
  EXPECT_TRUE(assumed.empty());
  EXPECT_TRUE(known.assuming(assumer, [&] { return known.valueOf(left) == X - 1; }));
  EXPECT_EQ(assumed, std::vector{X - 1});
  EXPECT_FALSE(known.assuming(assumer, [&] { return known.provesNonNegative(X - 1); }));
}

TEST_F(Analysis, AnExpressionIsAnIntOnlyIfItCannotOverflow) {
  EXPECT_EQ(known.toExpr(Y * 100 + X - 1)->type, Type::I32);
  const Polynomial index = (Y - 1) * W * 3 - X + 7;
  const Expr wide = known.toExpr(index);
  EXPECT_EQ(known.valueOf(wide), index);
  const auto allLarge = [&](const Expr &leaf) { return Scalar::ofInteger(Type::I32, same(leaf, w) ? 1 << 30 : 101); };
  EXPECT_EQ(evaluate(wide, allLarge).value().bits, (int64_t{300} << 30) - 94);
}

} // namespace
} // namespace warpsmith::facts
