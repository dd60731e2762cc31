// The IR of each kernel in kernels/behaviour.cu must compute what the host compiler makes of the same source.
#include "analysis/ir/walk.h"
#include "testsuite/interpreter/machine.h"
#include "testsuite/unit/lift/lifted.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <random>

namespace warpsmith::test {
namespace {

using HostKernel = void (*)(const int *, int *, int);

std::map<std::string, HostKernel> &hostKernels() {
  static std::map<std::string, HostKernel> kernels;
  return kernels;
}

// The kernels mix signs and fall through cases on purpose.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-compare"
#pragma GCC diagnostic ignored "-Wimplicit-fallthrough"
#pragma GCC diagnostic ignored "-Wsequence-point"
#define __device__ // NOLINT(bugprone-reserved-identifier)
#define KERNEL(name)                                                                                                   \
  void name(const int *, int *, int);                                                                                  \
  const bool name##IsListed = hostKernels().emplace(#name, name).second;                                               \
  void name(const int *in, int *out, int n)
#include "testsuite/unit/lift/kernels/behaviour.cu"
#pragma GCC diagnostic pop

/// One thread of a kernel of the form `(const int *in, int *out, int n)`.
void interpret(const ir::Kernel &kernel, const std::vector<int> &in, std::vector<int> &out, int n) {
  constexpr uint64_t kIn = 1 << 20, kOut = 2 << 20;
  const size_t bytes = in.size() * sizeof(int);
  ir::Sample sample{.allocations = {{kIn, bytes}, {kOut, bytes}}};
  sample.values = {{kernel.parameters.at(0), ir::Scalar::ofInteger(ir::Type::U64, kIn)},
                   {kernel.parameters.at(1), ir::Scalar::ofInteger(ir::Type::U64, kOut)},
                   {kernel.parameters.at(2), ir::Scalar::ofInteger(ir::Type::I32, n)}};
  rewrite::test::Memory memory{{kIn, {std::vector<uint8_t>(bytes)}}, {kOut, {std::vector<uint8_t>(bytes)}}};
  std::memcpy(memory[kIn].bytes.data(), in.data(), bytes);
  rewrite::test::run(kernel, sample, memory);
  std::memcpy(out.data(), memory[kOut].bytes.data(), bytes);
}

void expectSameResults(const ir::Kernel &kernel, HostKernel reference) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<int> in(64), expected(64), actual(64);
    for (int &value : in) value = static_cast<int>(random() % 41) - 20;
    const int n = trial % 15 - 2;
    reference(in.data(), expected.data(), n);
    ASSERT_NO_THROW(interpret(kernel, in, actual, n)) << outline(kernel.body);
    ASSERT_EQ(actual, expected) << "n = " << n << " in " << outline(kernel.body);
  }
}

template <typename Loop>
bool hasLoop(const ir::Kernel &kernel) {
  return ir::anyStmt(kernel.body, [](const ir::Stmt &stmt) { return stmt.as<Loop>() != nullptr; });
}

TEST(Behaviour, AgreesWithTheHostCompiler) {
  const frontend::SourceFile &file = parsedFixture("behaviour.cu");
  ASSERT_EQ(file.kernels.size(), hostKernels().size());
  for (const auto &[name, reference] : hostKernels()) {
    SCOPED_TRACE(name);
    expectSameResults(liftedKernel(file, name), reference);
  }
  for (const char *name : {"ascendingLoops", "descendingLoops", "loopsThatStepInTheirTests", "loopsThatStepEarly",
                           "doLoops", "loopsToAnExactEnd", "pointers", "aggregates"})
    EXPECT_FALSE(hasLoop<ir::While>(liftedKernel(file, name))) << outline(liftedKernel(file, name).body);
  EXPECT_FALSE(hasLoop<ir::For>(liftedKernel(file, "uncountedLoops")));
}

} // namespace
} // namespace warpsmith::test
