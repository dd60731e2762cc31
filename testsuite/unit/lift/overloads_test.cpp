// Clang's CUDA headers are not nvcc's. These tests ask nvcc itself what the user's calls mean.
#include "analysis/frontend/toolchain.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"
#include "testsuite/unit/lift/lifted.h"

#include <gtest/gtest.h>

namespace warpsmith::test {
namespace {

constexpr std::string_view kIncludes = "#include <cmath>\n#include <cstdlib>\n";
constexpr std::string_view kParameters = "(double *out, float f, float g, double d, int i, unsigned u, long l, "
                                         "unsigned long z, short s, unsigned char c)";

const std::vector<std::string> &calls() {
  // clang-format off
  static const std::vector<std::string> all{
      "pow(f, 2)", "pow(f, i)", "std::pow(f, 2)", "pow(d, i)", "pow(i, i)", "pow(i, f)", "pow(f, g)", "pow(f, d)",
      "pow(f, u)", "pow(f, s)", "pow(f, c)", "powf(f, 2)", "sqrt(pow(f, 2) + pow(g, 2))", "i * pow(f, 2)", "sqrt(f)",
      "sqrt(i)", "sqrtf(d)", "std::sqrt(f)", "rsqrt(f)", "exp(f)", "exp(c)", "exp10(f)", "log2(i)", "floor(f)",
      "floor(i)", "round(f)", "lround(f)", "lrintf(f)", "llrint(d)", "ilogb(f)", "sinpi(f)", "erf(f)", "erfinv(f)",
      "normcdf(f)", "j0(f)", "atan2(f, g)", "atan2(f, i)", "hypot(f, d)", "fmod(f, 2)", "fmod(f, g)", "fmax(f, 0)",
      "fmax(f, g)", "fmin(f, d)", "copysign(f, d)", "copysign(f, g)", "ldexp(f, i)", "scalbn(d, i)", "fma(f, g, f)",
      "fma(f, g, i)", "fabs(f)", "fabs(i)", "abs(f)", "abs(d)", "abs(i)", "abs(s)", "abs(l)", "std::abs(f)",
      "min(i, u)", "min(c, c)", "max(s, i)", "min(f, g)", "max(f, d)", "min(l, z)", "max(l, l)", "umin(i, i)",
      "llmax(i, u)", "isnan(f)", "isinf(d)", "isfinite(f)", "std::isnan(d)", "__expf(f)", "__powf(f, g)",
      "__fdividef(f, g)", "__saturatef(f)", "__mul24(i, u)", "__umul24(i, u)", "__mulhi(i, i)", "__umulhi(u, u)",
      "__popc(i)", "__popcll(l)", "__clz(u)", "__ffs(u)", "__brev(i)", "__sad(i, i, u)", "__usad(u, u, u)",
      "__byte_perm(u, u, i)", "__float2int_rn(f)", "__float2uint_rz(f)", "__float_as_uint(f)", "__int2float_rn(i)",
      "__fadd_rn(f, g)", "__fmul_rn(f, g)", "__fmaf_rn(f, g, f)", "__vabsdiffu4(u, u)", "__funnelshift_r(u, u, i)"};
  // clang-format on
  return all;
}

/// The IR of a call, as CUDA in which every conversion is written out.
std::string spelled(const ir::Expr &expr) {
  static const std::map<ir::Op, std::string> infix{{ir::Op::Add, " + "}, {ir::Op::Mul, " * "}};
  static const std::map<ir::Op, std::string> functions{
      {ir::Op::Min, "min"}, {ir::Op::Max, "max"}, {ir::Op::Fma, "fma"}, {ir::Op::RoundedMul, "__fmul_rn"}};
  std::vector<std::string> operands;
  for (const ir::Expr &operand : expr->operands) operands.push_back(spelled(operand));
  const std::string function = functions.contains(expr->op) ? functions.at(expr->op) : expr->name;
  const std::string inner =
      operands.empty()
          ? outline(expr)
          : concat(function, "(", join(operands, infix.contains(expr->op) ? infix.at(expr->op) : ", "), ")");
  return concat("((", ir::spelling(expr->type), ")", inner, ")");
}

std::string kernelFor(size_t index, const std::string &expression) {
  return concat("extern \"C\" __global__ void k", index, kParameters, " { auto r = ", expression,
                "; out[0] = r; out[1] = sizeof(r); }\n");
}

/// The PTX of each kernel.
std::map<std::string, std::string> compiled(const std::string &source) {
  const TemporaryFolder folder;
  const std::filesystem::path input = folder.path() / "calls.cu", output = folder.path() / "calls.ptx";
  writeFileAtomically(input, source);
  const Outcome outcome =
      run({{frontend::findNvcc().path, "-arch=sm_90", "--expt-relaxed-constexpr", "-ptx", input, "-o", output}});
  if (!outcome.succeeded()) throw Error(outcome.output);
  const std::string ptx = readFile(output), marker = ".entry ";
  std::map<std::string, std::string> kernels;
  for (size_t at = ptx.find(marker); at != std::string::npos; at = ptx.find(marker, at + 1)) {
    const size_t name = at + marker.size();
    kernels[ptx.substr(name, ptx.find('(', name) - name)] = ptx.substr(at, ptx.find("\n}\n", at) - at);
  }
  return kernels;
}

TEST(Overloads, TheLiftedCallCompilesToTheSamePtxAsTheOriginal) {
  std::string original(kIncludes);
  for (size_t i = 0; i < calls().size(); ++i) original += kernelFor(i, calls()[i]);
  const frontend::SourceFile file = parsedText(original);

  std::vector<std::string> lifted;
  std::string rewritten;
  for (size_t i = 0; i < calls().size(); ++i) {
    lifted.push_back(spelled(std::get<ir::Declare>(liftedKernel(file, concat("k", i)).body.at(0).node).value));
    rewritten += kernelFor(i, lifted.back());
  }

  const auto expected = compiled(original), actual = compiled(rewritten);
  for (size_t i = 0; i < calls().size(); ++i)
    EXPECT_TRUE(actual.at(concat("k", i)) == expected.at(concat("k", i))) << calls()[i] << " is not " << lifted[i];
}

} // namespace
} // namespace warpsmith::test
