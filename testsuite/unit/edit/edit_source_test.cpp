// Edits real files, with variants that only repeat the original kernel, and has nvcc compile the results.
#include "rewriters/emit/edit/edit_source.h"

#include "analysis/frontend/parse.h"
#include "analysis/ir/walk.h"
#include "support/files.h"
#include "support/process.h"

#include <gmock/gmock.h>

namespace warpsmith::rewrite {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::filesystem::path kFixtures = WARPSMITH_SOURCE_ROOT "/testsuite/unit/edit/fixtures";

class EditSource : public testing::Test {
protected:
  frontend::SourceFile parse(const std::string &text) const {
    writeFileAtomically(path_, text);
    return frontend::parseSource(path_, toolchain_);
  }

  static EditedSource editAllBut(const frontend::SourceFile &source, const std::set<std::string> &leftAlone) {
    std::vector<KernelEdit> edits;
    for (const frontend::KernelSource &kernel : source.kernels) {
      if (leftAlone.contains(kernel.displayName)) continue;
      Variant variant;
      variant.kernel = std::get<ir::Kernel>(kernel.lifted);
      const ir::VarSet used = ir::mentionedIn(variant.kernel.body);
      std::erase_if(variant.kernel.parameters, [&](const ir::Var &parameter) { return !used.contains(parameter); });
      for (const ir::Var &parameter : variant.kernel.parameters) variant.arguments.push_back(ir::ref(parameter));
      variant.host = {{.value = ir::boolean(true), .purpose = "all is well"}};
      variant.keepsGeometry = true;
      for (int axis = 0; axis < 3; ++axis) {
        variant.grid.at(axis) = ir::builtin(ir::Op::GridDim, axis);
        variant.block.at(axis) = ir::builtin(ir::Op::BlockDim, axis);
      }
      edits.push_back({&kernel, {variant}, {"warpsmith: " + kernel.displayName + "\nstill the comment \\"}});
    }
    return editSource(source, {edits});
  }

  void expectCompiles(const std::string &text) const {
    writeFileAtomically(path_, text);
    Command command;
    command.arguments = {toolchain_.nvcc.path, "-c", path_, "-o", folder_.path() / "edited.o"};
    command.arguments.insert(command.arguments.end(), toolchain_.compileFlags.begin(), toolchain_.compileFlags.end());
    const Outcome outcome = run(command);
    EXPECT_TRUE(outcome.succeeded()) << outcome.output << text;
  }

private:
  TemporaryFolder folder_;
  std::filesystem::path path_ = folder_.path() / "a program.cu";
  frontend::Toolchain toolchain_ = frontend::makeToolchain({"-I", kFixtures});
};

TEST_F(EditSource, RedirectsHardCases) {
  const EditedSource edited =
      editAllBut(parse(readFile(kFixtures / "hard_cases.cu")), {"skipped", "sized<64>", "apply<int, Double>"});
  for (const char *expected : {
           // Plain sites keep their comments and lines, and names avoid the user's.
           "  launch_plain_2(gridDim, blockDim, 0, 0, data);\n",
           "  launch_plain_2(5, 32, 0, stream, data);\n",
           "  launch_plain_2(6, /* threads */ 32, 0, 0,\n      data  // the buffer\n  );\n",
           "= 1; }  // stays on its line\n",
           "// warpsmith: plain still the comment\n",
           "launch_noArguments(1, 1, 0, 0);",
           "launch_twin(1, 32, 0, 0, data);",
           "launch_twin_2(2, 32, 0, 0, reinterpret_cast<int *>(data));",
           "{ launch_plain_2(9, 32, 0, 0, same); }",
           "pointer<<<10, 32>>>(data);",
           // Declarations.
           "cudaStream_t stream_2, float *data, int offset = 7);",
           "::scale<<<grid_2, block_2, shared, stream_2>>>(grid, scale, block, unnamed);",
           "void inside(View view) { launch_viewed(1, 32, 0, 0, view); }",
           "case 0: ::outer::inner::launch_outOfLine(1, 32, 0, 0, data);",
           "__global__ void sided(float *data) {}\n#endif\n\n// warpsmith: sided",
           "= 7; }\n}\n\n// warpsmith: linked",
           // Side effects.
           "warpsmith_2::configure(launch_scale, argc, 32).run(data, 2, argc++, 0);",
           // Macros.
           "CHECK((launch_plain_2(8, 32, 0, 0, data)));",
           "if (argc > 1) LAUNCH_VIA(launch_plain_2, plain, 7, data++); else LAUNCH(skipped, 7, data);",
           "#define LAUNCH_VIA(launcher, kernel, count, ...) warpsmith_2::",
           "::configure(launcher, blocksFor(count), 256).run(__VA_ARGS__)\n",
           "CONFIGURED_VIA(launch_plain_2, plain)(data);",
           "BOTH_VIA(launch_plain_2, launch_fromHeader, data);",
           "{ INNER_VIA(launcher, plain, data); INNER_VIA(launcher_2, fromHeader, data); skipped<<<1, 1>>>(data); }",
           "FIXED_VIA(launch_plain_2);",
           "CASE_VIA(launch_sized, 16) CASE(64)",
           // Templates.
           "launch_any_apply(1, 32, 0, 0, data, Operation());",
           "((launch_any_apply<T, Operation>), (apply<T, Operation>), data, Operation());",
           "configure(launch_any_sized<Size>, blocksFor(1), Size).run(data);",
           "void launch_any_apply<float, Negate>(",
       })
    EXPECT_THAT(edited.text, HasSubstr(expected));
  EXPECT_THAT(edited.text, Not(HasSubstr("launch_any_apply<int")));
  EXPECT_THAT(edited.checkEntries, HasSubstr("cudaGetSymbolAddress(&warpsmith_address, ::tables::weights)"));
  expectCompiles(edited.text + edited.checkEntries);
}

TEST_F(EditSource, KernelsThatDifferOnlyInNumbersShareATemplate) {
  const EditedSource edited = editAllBut(parse(R"(#define cells_size oops
template <int N, typename T> __global__ void turn(T *p) {
  __shared__ T cells[N];
  cells[threadIdx.x] = p[threadIdx.x];
  __syncthreads();
  p[threadIdx.x] = cells[N - 1 - threadIdx.x];
}
void f(int *p, float *q) { turn<64><<<1, 64>>>(p); turn<96><<<1, 96>>>(p); turn<64><<<1, 64>>>(q); }
)"),
                                         {});
  std::vector<std::string> names;
  for (const auto &ofKernel : edited.kernelNames) names.push_back(ofKernel.at(0).spelled());
  EXPECT_THAT(names, testing::ElementsAre("turn_fast<64, 63>", "turn_fast<96, 95>", "turn_fast_3"));
  EXPECT_THAT(edited.text, HasSubstr("template <int cells_size_2, int number>"));
  expectCompiles(edited.text + edited.checkEntries);
}

TEST(KernelFamily, AdmitsOnlyAFewIntsThatMayBeParameters) {
  const auto admits = [](const std::string &first, const std::string &second) {
    return KernelFamily("k", "ours", {first}).admit({second});
  };
  EXPECT_TRUE(admits("a = 1;", "a = 1;"));
  EXPECT_TRUE(admits("if (a < 2) ours::load<2, 16>(b);", "if (a < 4) ours::load<4, 16>(b);"));
  EXPECT_FALSE(admits("a = 1;", "a = 1u;"));
  EXPECT_FALSE(admits("a = 1.5f;", "a = 2.5f;"));
  EXPECT_FALSE(admits("a = 1;", "b = 1;"));
  EXPECT_FALSE(admits("a = 1;", "a = 1 + 1;"));
  EXPECT_FALSE(admits("f(1, 2, 3, 4, 5);", "f(2, 3, 4, 5, 6);"));
  EXPECT_FALSE(admits("Vector<float, 2>::type a;", "Vector<float, 4>::type a;"));
  EXPECT_FALSE(admits("a;\n#line 2\nb;", "a;\n#line 3\nb;"));
}

TEST_F(EditSource, KeepsBytesAndCanEditItsOwnOutput) {
  const std::string head = "\xEF\xBB\xBF// caf\xE9\r\n__global__ void fill(int *p) { p[threadIdx.x] = 1; }\r\n";
  const frontend::SourceFile source = parse(head + "int main(int n, char **) { fill<<<n++, 2>>>((int *)0 + n); }");
  EXPECT_EQ(editSource(source, {}).text, source.text);

  const EditedSource once = editAllBut(source, {});
  EXPECT_THAT(once.text, testing::StartsWith(head));
  EXPECT_THAT(once.text, testing::EndsWith("{ warpsmith::configure(launch_fill, n++, 2).run((int *)0 + n); }"));
  EXPECT_EQ(std::ranges::count(once.text, '\r'), std::ranges::count(once.text, '\n'));
  EXPECT_EQ(once.kernelNames.at(0).at(0).spelled(), "fill_fast");

  const EditedSource twice = editAllBut(parse(once.text), {});
  EXPECT_EQ(twice.kernelNames.front().front().spelled(), "fill_fast_2");
  expectCompiles(twice.text + twice.checkEntries);
}

} // namespace
} // namespace warpsmith::rewrite
