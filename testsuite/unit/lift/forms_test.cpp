#include "analysis/ir/walk.h"
#include "support/text.h"
#include "testsuite/unit/lift/lifted.h"

#include <gmock/gmock.h>

namespace warpsmith::test {
namespace {

using ir::Storage;

const ir::Kernel &kernel(const std::string &name) { return liftedKernel(parsedFixture("forms.cu"), name); }

ir::Var variableIn(const std::string &kernelName, const std::string &name) {
  for (const ir::Var &variable : ir::mentionedIn(kernel(kernelName).body))
    if (variable->name == name) return variable;
  throw Error("no variable is named " + name);
}

void checkBodies() {
  const std::map<std::string, std::string> expected{
      {"guards", "i32 i = i32((block.x * threads.x) + thread.x); if i < n { if i32(in[i]) == 0 { out[i] = 1; } "
                 "else { __syncthreads(); out[i] = u8(i32(out[i]) + 2); } }"},
      {"helpers", "i32 k = 0; for i32 i in (0, n, 1) { out[k] = in[Min(Max(i + 1, 0), n - 1)] + in[(i < 0) ? -i : "
                  "((i >= n) ? (n - 1) : i)]; k = k + 1; }"},
      {"vectors", "out[i64(i) * 2] = f32(in[(i64(i) * 4) + 1]); out[(i64(i) * 2) + 1] = 1;"},
      {"derived", "i64 row_offset = i64(u64(y) * pitch); i64 next_offset = i64(y * 4); if in != 0 { out[next_offset"
                  " + 1] = in[row_offset + (i64(y) * 4) by 1 as f32]; }"},
      {"strides", "for i32 i in (i32((block.x * threads.x) + thread.x), n, i32(blocks.x * threads.x)) { out[i] = 0;"
                  " } for i32 i in (0, i32(threads.x), 1) { out[i] = 1; } for i32 i_count in (0, n, 1) { i32 i = (n"
                  " - 1) - i_count; out[i] = 2; } for i32 i in (0, i32(size), 1) { out[i] = 3; }"},
      {"library", "out[0] = ((1 < f) ? 1 : f) + fminf(f, 2); out[1] = f32(Max(i, 3) + (i + 32)); out[2] = Fma(f, "
                  "inf, RoundedMul(f, f32((1.5708 / 2) > 0)));"},
      {"effects", "ticket = atomicAdd(&bins[1], 1); received = __shfl_down_sync(ticket, value, 1); "
                  "atomicMax(&bins[0], u32(received)); __threadfence();"},
      {"cooperative", "f32 value = out[0]; f32 sine = __sinf(value); out[1] = __cosf(value); __barrier_sync(0); "
                      "out[thread.y] = signbit(sine) ? inf : sine; __barrier_sync(0);"},
      {"arguments", "i32 n = n; n = n - 1; plane_data[plane_size_1] = in[(i64(n) * 4) + 3] * gain_factor;"},
      {"indexedArgument",
       "i16 plane_size[2]; plane_size[0] = plane_size_0; plane_size[1] = plane_size_1; plane_data[0] = "
       "f32(plane_size[i]);"},
      {"storage", "i32 own[3]; out[0] = (mask[i] + tile[(i64(i) * 8) + 1]) + first[0]; counter[0] = (i32(kTable[i])"
                  " + own[i]) + first[1 by 4 as i32];"},
  };
  for (const auto &[name, body] : expected) EXPECT_EQ(outline(kernel(name).body), body) << name;
}

void checkLoopHintsAndLocations() {
  const ir::Block &loops = kernel("strides").body;
  EXPECT_EQ(std::get<ir::For>(loops.at(0).node).unrolling, ir::Unrolling::Never);
  EXPECT_EQ(std::get<ir::For>(loops.at(1).node).unrolling, ir::Unrolling::Full);
  EXPECT_EQ(std::get<ir::For>(loops.at(2).node).unrolling, ir::Unrolling::CompilersChoice);

  const ir::Stmt &store = kernel("vectors").body.at(0);
  EXPECT_EQ(store.location.line, kernel("vectors").location.line);
  EXPECT_THAT(store.location.file, testing::EndsWith("forms.cu"));
  EXPECT_GT(std::get<ir::Store>(store.node).value->operands.at(0)->location->column, store.location.column);
}

void checkParameters() {
  std::vector<std::string> described;
  for (const ir::Var &parameter : kernel("arguments").parameters)
    described.push_back(concat(parameter->source, ": ", ir::spelling(parameter->type), " at ", parameter->argument, "+",
                               parameter->byteOffset, " aligned ", parameter->alignment,
                               parameter->isRestrict ? " restrict" : ""));
  EXPECT_THAT(described,
              testing::ElementsAre("plane.data: float at 1+0 aligned 4", "plane.size[0]: short at 1+8 aligned 0",
                                   "plane.size[1]: short at 1+10 aligned 0", "in: float at 2+0 aligned 16 restrict",
                                   "(*reinterpret_cast<float const *>(reinterpret_cast<const char *>(&gain) + 0)): "
                                   "float at 3+0 aligned 0",
                                   "n: int at 4+0 aligned 0"));
  EXPECT_EQ(kernel("arguments").maxThreadsPerBlock, 128);
}

void checkStorage() {
  const ir::Var mask = variableIn("storage", "mask");
  EXPECT_EQ(mask->storage, Storage::Constant);
  EXPECT_EQ(mask->source, "::filters::mask");
  EXPECT_EQ(mask->symbol, "_ZN7filters4maskE");
  EXPECT_EQ(variableIn("storage", "counter")->storage, Storage::Device);
  EXPECT_EQ(variableIn("storage", "counter")->count, 1);
  EXPECT_EQ(variableIn("storage", "tile")->count, 32);
  EXPECT_EQ(variableIn("storage", "first")->count, 0);
  EXPECT_EQ(variableIn("storage", "kTable")->storage, Storage::Table);
  EXPECT_EQ(variableIn("storage", "kTable")->initial.at(1).bits, 6);
  EXPECT_EQ(variableIn("storage", "own")->initial.size(), 3U);
}

// One test, because each runs in a process of its own and would parse the file again.
TEST(Forms, AreThoseThatPassesRelyOn) {
  checkBodies();
  checkLoopHintsAndLocations();
  checkParameters();
  checkStorage();
}

} // namespace
} // namespace warpsmith::test
