// Which nests are taken as matrix products. The equivalence tests and the fuzzer run the code for tensor cores.
#include "testsuite/unit/rewrites/rewritten.h"

#include "rewriters/pipeline/space.h"

namespace warpsmith::rewrite::test {
namespace {

Schedule onTensorCores(Numerics numerics = Numerics::Exact) {
  return {.rewrites = {Tensor, Promote, Vectorize}, .repeat = 4, .block = {128, 2, 1}, .numerics = numerics};
}

TEST(Tensor, TakesEverySpellingOfAProductOfBytes) {
  for (const std::string &name : kernelsStartingWith("gemm_")) {
    SCOPED_TRACE(name);
    const Rewritten kernel(name, image(), onTensorCores());
    EXPECT_EQ(kernel.outcome(Tensor), "s8_s8 128x128");
    EXPECT_THAT(kernel.launchOn(image()).value().grid, ElementsAre(8, 4, 1));
    EXPECT_THAT(kernel.launcher(), HasSubstr("has_tensor_cores(rewritten)"));
    EXPECT_FALSE(kernel.accepts(image().pointing("out", "a")));
  }
}

TEST(Tensor, TakesTheTextbooksTiles) {
  Schedule schedule = onTensorCores(Numerics::Fast);
  schedule.rewrites.insert(Unstage);
  const Launch squares = image().on({64, 32, 1}, {16, 16, 1});
  EXPECT_EQ(Rewritten("tiles_padded_with_zeros", squares, schedule).outcome(Tensor), "tf32 128x128");
}

TEST(Tensor, WideLoadsNeedAlignedRowsAndOthersDoNot) {
  Schedule schedule = onTensorCores();
  const Rewritten wide("gemm_usual", image(), schedule);
  schedule.anyAlignment = true;
  const Rewritten narrow("gemm_usual", image(), schedule);
  for (const Launch &odd : {image().with("n", 1001), image(1001, 77), image().shifted("b", 4)}) {
    EXPECT_FALSE(wide.accepts(odd));
    EXPECT_TRUE(narrow.accepts(odd));
  }
}

TEST(Prefetch, CopiesAProductsPlainOperandsAsynchronously) {
  Schedule schedule = onTensorCores();
  const SpaceOptions options{.allowed = {Tensor, Promote, Vectorize, Prefetch}};
  EXPECT_TRUE(std::ranges::any_of(neighbourSchedules(Rewritten("gemm_usual", image(), schedule).variant, options, true),
                                  [](const Schedule &neighbour) { return neighbour.has(Prefetch); }));
  schedule.rewrites.insert(Prefetch);
  const Rewritten kernel("gemm_usual", image(), schedule);
  EXPECT_EQ(kernel.outcome(Prefetch), "asynchronous");
  EXPECT_THAT(kernel.code(),
              AllOf(HasSubstr("copy_async<4, 16>"), HasSubstr("await_copies();"), Not(HasSubstr("_next"))));
  schedule.anyAlignment = true;
  EXPECT_THAT(Rewritten("gemm_usual", image(), schedule).outcome(Prefetch), HasSubstr("in wide pieces"));
}

TEST(Tensor, EachFormatNeedsItsNumerics) {
  const auto outcome = [](const char *name, Numerics numerics, int architecture = 90) {
    Schedule schedule = onTensorCores(numerics);
    schedule.repeat = 2;
    schedule.architecture = architecture;
    return Rewritten(name, image(), schedule).outcome(Tensor);
  };
  EXPECT_THAT(outcome("product_of_doubles", Numerics::Exact), HasSubstr("needs --numerics reorder"));
  EXPECT_EQ(outcome("product_fused_in_doubles", Numerics::Exact), "f64 128x64");
  EXPECT_THAT(outcome("product_fused_in_doubles", Numerics::Exact, 80), HasSubstr("other chips need"));
  EXPECT_EQ(outcome("product_of_doubles", Numerics::Reorder), "f64 128x64");
  EXPECT_THAT(outcome("product_with_a_gap", Numerics::Reorder), HasSubstr("needs --numerics fast"));
  EXPECT_THAT(outcome("product_of_floats", Numerics::Reorder), HasSubstr("needs --numerics fast"));
  EXPECT_EQ(outcome("product_of_floats", Numerics::Fast), "tf32 128x64");
}

TEST(Tensor, SaysWhyNot) {
  const auto reason = [](const std::string &name, const Launch &launch = image()) {
    return Rewritten(name, launch, onTensorCores(Numerics::Fast)).outcome(Tensor);
  };
  for (const auto &[name, words] :
       std::map<std::string, std::string>{{"line_usual", "no loop that every point runs"},
                                          {"product_of_ints", "multiply floats and bytes"},
                                          {"product_of_a_triangle", "ranges differ between points"},
                                          {"product_of_differences", "do more than to sum one product"},
                                          {"product_without_reuse", "not each the same along an axis"},
                                          {"product_that_stops_early", "may not exist where its term is left out"},
                                          {"product_that_counts", "has atomics"}})
    EXPECT_THAT(reason(name), HasSubstr(words)) << name;
  EXPECT_THAT(reason("gemm_usual", image().with("n", 8)), HasSubstr("shorter than 16"));
  EXPECT_THAT(reason("gemm_usual", image().pointing("out", "b")), HasSubstr("may write what it reads of b"));
}

Schedule asProduct(std::array<int, 3> tile = {4, 8, 1}) {
  return {.rewrites = {Tile, Promote, Vectorize}, .tile = tile, .unroll = 8, .asProduct = true, .block = {32, 2, 1}};
}

TEST(TiledProducts, KeepEachSumInEverySpelling) {
  std::vector<std::string> names = kernelsStartingWith("gemm_");
  names.insert(names.end(), {"product_of_floats", "product_of_doubles", "product_of_ints", "product_of_windows"});
  for (const std::string &name : names) {
    for (const Launch &launch : {image(48, 16).with("n", 32), image(37, 19).with("n", 21)}) {
      SCOPED_TRACE(name);
      const Rewritten kernel(name, launch, asProduct());
      EXPECT_EQ(kernel.outcome(Tile), "product 32x64x8");
      EXPECT_EQ(kernel.compareOn(launch), kSame);
    }
  }
}

TEST(TiledProducts, SayWhyNot) {
  EXPECT_THAT(Rewritten("product_with_a_gap", image(), asProduct()).outcome(Tile), HasSubstr("leaves terms out"));
  EXPECT_THAT(Rewritten("product_in_a_short", image(), asProduct()).outcome(Tile), StartsWith("declined"));
  Schedule lopsided = asProduct({16, 8, 1});
  lopsided.anyAlignment = true;
  EXPECT_THAT(Rewritten("product_of_floats", image(), lopsided).outcome(Tile), HasSubstr("share out"));
}

} // namespace
} // namespace warpsmith::rewrite::test
