// Predicting and pinning which multiplies are fused into adds.
#include "rewriters/passes/contraction.h"
#include "testsuite/unit/rewrites/rewritten.h"

namespace warpsmith::rewrite::test {
namespace {

/// The kernel's code under each contraction, the likeliest first.
std::vector<std::string> pinnings(const std::string &name, bool fusing = true, size_t limit = 32) {
  std::vector<std::string> codes;
  for (const Contraction &contraction : likelyContractions(kernelNamed(name), fusing, limit))
    codes.push_back(Rewritten(name, line(), {.contraction = contraction}).code());
  return codes;
}

TEST(Contraction, FusesAProductIntoItsAddOrElseRoundsIt) {
  EXPECT_THAT(pinnings("product_plus"), ElementsAre(HasSubstr("__fmaf_rn(a, b, c)"), HasSubstr("__fmul_rn(a, b) + c")));
  EXPECT_THAT(pinnings("named_product")[0], HasSubstr("__fmaf_rn(a, b, c)"));
  EXPECT_THAT(pinnings("double_product")[0], HasSubstr("__fma_rn((double)a, 0.1, (double)c)"));
}

TEST(Contraction, NegatesTheRightOperandOfASubtraction) {
  EXPECT_THAT(pinnings("minus_product")[0], HasSubstr("__fmaf_rn(-a, b, c)"));
  EXPECT_THAT(pinnings("product_minus")[0], HasSubstr("__fmaf_rn(a, b, -c)"));
}

TEST(Contraction, TriesEitherOfTwoProductsAndThenNeither) {
  EXPECT_THAT(pinnings("two_products"),
              ElementsAre(HasSubstr("__fmaf_rn(a, b, __fmul_rn(c, d))"), HasSubstr("__fmaf_rn(c, d, __fmul_rn(a, b))"),
                          HasSubstr("__fmul_rn(a, b) + __fmul_rn(c, d)")));
  EXPECT_EQ(pinnings("two_products", true, 2).size(), 2);
}

TEST(Contraction, ExpectsAProductBeforeALoopToStayThere) {
  EXPECT_THAT(pinnings("product_before_loop"),
              ElementsAre(Not(HasSubstr("fmaf")), HasSubstr("__fmaf_rn(a, b, out[k])")));
}

TEST(Contraction, KeepsAFactorThatChangesBeforeTheAdd) {
  EXPECT_THAT(pinnings("product_of_old_value")[0],
              AllOf(HasSubstr("p_factor = out[1];"), HasSubstr("__fmaf_rn(p_factor, b, c)")));
}

TEST(Contraction, RoundsAProductThatARewriteCouldBringToAnAdd) {
  EXPECT_THAT(pinnings("product_alone"), ElementsAre(HasSubstr("__fmul_rn(a, b)")));
}

TEST(Contraction, PinsNothingWithoutProductsOrFusing) {
  EXPECT_THAT(likelyContractions(kernelNamed("no_product"), true, 32), ElementsAre(Contraction()));
  EXPECT_THAT(pinnings("product_plus", false), ElementsAre(HasSubstr("= a * b + c;")));
}

TEST(Contraction, HoldsInTilesAndInTheBorder) {
  Schedule schedule = everything({4, 4, 1});
  schedule.contraction = likelyContractions(kernelNamed("matrix_product"), true, 1)[0];
  const Rewritten kernel("matrix_product", image(), schedule);
  EXPECT_THAT(kernel.interior(), HasSubstr("__fmaf_rn(a_window["));
  EXPECT_THAT(kernel.border(), HasSubstr("__fmaf_rn(a["));
}

} // namespace
} // namespace warpsmith::rewrite::test
