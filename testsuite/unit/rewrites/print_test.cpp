// IR as CUDA text: brackets, conversions, literals and names.
#include "rewriters/emit/print/print_cuda.h"
#include "rewriters/emit/print/print_expr.h"
#include "testsuite/unit/rewrites/rewritten.h"

#include <cmath>

namespace warpsmith::rewrite::test {
namespace {

using ir::Scalar;
using ir::Type;

/// The values that the kernel stores, as printed.
std::vector<std::string> storedBy(const std::string &name) {
  std::istringstream lines(printIr(kernelNamed(name)));
  std::vector<std::string> values;
  for (std::string text; std::getline(lines, text);)
    if (const size_t equals = text.find("] = "); equals != std::string::npos)
      values.push_back(text.substr(equals + 4, text.size() - equals - 5));
  return values;
}

TEST(Print, KeepsOnlyTheBracketsThatMatter) {
  EXPECT_THAT(storedBy("prints_brackets"),
              ElementsAre("a - b - c", "a - (b - c)", "a * b + c", "a * (b + c)", "a / (b * c)", "a * (b / c)", "-(-a)",
                          "-(a + b)", "(a > 0 ? b : c) + 1", "a > 0 ? b : c > 0 ? a : 1"));
}

TEST(Print, BracketsWhatCompilersWarnOf) {
  EXPECT_THAT(storedBy("prints_mixtures"), ElementsAre("(a & b) | c", "a << (b + c)", "(a + b) & c", "(a & b) == c",
                                                       "(a < b) == (b < c)", "(a < b && b < c) || a == c"));
}

TEST(Print, KeepsTheOrderOfFloatOperations) {
  EXPECT_THAT(storedBy("prints_floats"), ElementsAre("a + (b + c)", "a * (b * c)", "(float)(a * 0.1)"));
}

TEST(Print, DropsOnlyTheConversionsThatCppMakesAnyway) {
  EXPECT_THAT(storedBy("prints_conversions"),
              ElementsAre("byte + byte", "(long long)a * a", "a * a", "(unsigned)a / u", "(unsigned char)a",
                          "(long long)((float)a / a)", "(long long)a << byte", "1LL << a"));
}

TEST(Print, ASubscriptKeepsAChangeOfSign) {
  EXPECT_THAT(storedBy("prints_subscripts"), ElementsAre("in[(unsigned short)small]", "in[a]"));
}

TEST(Print, LiteralsGiveBackTheirValue) {
  EXPECT_EQ(literal(Scalar::ofInteger(Type::Bool, 1)), "true");
  EXPECT_EQ(literal(Scalar::ofInteger(Type::I8, -3)), "(signed char)-3");
  EXPECT_EQ(literal(Scalar::ofInteger(Type::U32, -1)), "0xffffffffu");
  EXPECT_EQ(literal(Scalar::ofInteger(Type::I32, INT32_MIN)), "(-2147483647 - 1)");
  EXPECT_EQ(literal(Scalar::ofInteger(Type::I64, INT64_MIN)), "(-9223372036854775807LL - 1)");
  EXPECT_EQ(literal(Scalar::ofInteger(Type::U64, -1)), "18446744073709551615ULL");
  EXPECT_EQ(literal(Scalar::ofFloat(Type::F32, 2)), "2.0f");
  EXPECT_EQ(literal(Scalar::ofFloat(Type::F32, -0.0)), "-0.0f");
  EXPECT_EQ(literal(Scalar::ofFloat(Type::F32, 1.0 / 3)), "0.33333334f");
  EXPECT_EQ(literal(Scalar::ofFloat(Type::F32, 1e30)), "1e+30f");
  EXPECT_EQ(literal(Scalar::ofFloat(Type::F64, 0.1F)), "0.10000000149011612");
  EXPECT_THAT(literal(Scalar::ofFloat(Type::F32, -INFINITY)), HasSubstr("__uint_as_float(0xff800000u)"));
  EXPECT_THAT(literal(Scalar{Type::F32, 0x7fc00001}), HasSubstr("__uint_as_float(0x7fc00001u)"));
}

TEST(Print, NamesAreUniqueInTheirScope) {
  const std::set<std::string> macros{"WIDTH", "x2"};
  Names names(macros, false);
  EXPECT_EQ(names.claim("x"), "x");
  const size_t scope = names.openScope();
  EXPECT_EQ(names.claim("x"), "x3");
  EXPECT_EQ(names.claim("x"), "x4");
  names.closeScope(scope);
  EXPECT_EQ(names.claim("x"), "x3");
  EXPECT_EQ(names.claim("WIDTH"), "WIDTH2");
  EXPECT_EQ(names.claim("blockDim"), "blockDim2");
  EXPECT_EQ(names.claim(""), "value");
  EXPECT_THROW(names.of(ir::makeLocal("stray", Type::I32)), std::logic_error);
}

TEST(Print, GeneratedNamesAvoidTheUsersNamesAndMacros) {
  const Rewritten kernel("takes_our_names", line().with("i_end", 1), everything({4, 1, 1}));
  EXPECT_THAT(kernel.launcher(), HasSubstr("const long long i_end2 ="));
  EXPECT_THAT(kernel.code(), AllOf(HasSubstr("float tile_x"), HasSubstr("const int tile_x2 =")));
  EXPECT_THAT(printKernel(kernel.variant, "k", {.macros = {"in_window"}, .helperNamespace = "ours"}),
              testing::ContainsRegex("ours::load_wide<4, 16>\\(&in_window2"));
}

TEST(Print, AFunctionThatIsAlsoAMacroIsNotExpanded) {
  const Rewritten kernel("order_two", line(), {.rewrites = {Select}});
  EXPECT_THAT(printKernel(kernel.variant, "k", {.macros = {"min"}}), HasSubstr("(min)("));
}

TEST(Print, TheUsersNamesDoNotHideCudasFunctions) {
  const Rewritten kernel("order_two", line(), {.rewrites = {Select}});
  EXPECT_THAT(printKernel(kernel.variant, "k", {.isInNamespace = true}), HasSubstr("= ::min("));
  EXPECT_THAT(Rewritten("hides_min", line(), {.rewrites = {BlockSize}}).launcher(), HasSubstr("= ::min("));
}

TEST(Print, EmitsOnlyTheHelpersInUse) {
  const Rewritten kernel("line_usual", line(), {.rewrites = {Coarsen, Vectorize}, .tile = {4, 1, 1}});
  EXPECT_THAT(printHelpers({&kernel.variant}, {}, {}),
              AllOf(HasSubstr("vector_of"), HasSubstr("void load_wide"), HasSubstr("bool valid_geometry"),
                    Not(HasSubstr("unpack")), Not(HasSubstr("separate_allocations"))));
  EXPECT_EQ(printHelpers({}, {}, {}), "");
}

TEST(Print, ACandidateDeclaresTheUsersGlobals) {
  const Rewritten kernel("sets_global", line(), {.rewrites = {BlockSize}});
  EXPECT_THAT(kernel.code(), HasSubstr("::total"));
  EXPECT_THAT(printCandidate(kernel.variant),
              AllOf(HasSubstr("float global_total[1];"), HasSubstr(" candidate("), Not(HasSubstr("::total"))));
}

} // namespace
} // namespace warpsmith::rewrite::test
