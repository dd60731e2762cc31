// From captured bytes to values and back.
#include "tool/measure/launches.h"

#include <gmock/gmock.h>

namespace warpsmith::tool {
namespace {

using namespace ir;
using testing::ElementsAre;

class Launches : public testing::Test {
protected:
  /// `kernel(struct { short width; float *data; } view)`, with stale padding after `width`.
  Var width = makeVariable({.name = "width", .type = Type::I16, .storage = Storage::Parameter, .argument = 0});
  Var data =
      makeVariable({.name = "data", .type = Type::F32, .storage = Storage::Buffer, .argument = 0, .byteOffset = 8});
  Kernel kernel{.parameters = {width, data}};
  runtime::CapturedLaunch captured{
      .arguments = {{.bytes = {0xfe, 0xff, 9, 9, 9, 9, 9, 9, 0x10, 0x20, 0, 0, 0, 0, 0, 0}, .pointers = {8}}},
      .allocations = {{.address = 0x2000, .size = 256}}};
};

TEST_F(Launches, MembersOfAStructAreReadAndWrittenInPlace) {
  Sample sample = sampleOf(kernel, captured);
  EXPECT_EQ(sample.values.at(width).bits, -2);
  EXPECT_EQ(sample.values.at(data).bits, 0x2010);
  sample.values[width].bits = 5;
  sample.values[data].bits += 4;
  const runtime::Argument argument = launchOf({}, captured, sample).arguments.at(0);
  EXPECT_THAT(argument.bytes, ElementsAre(5, 0, 9, 9, 9, 9, 9, 9, 0x14, 0x20, 0, 0, 0, 0, 0, 0));
  EXPECT_THAT(argument.pointers, ElementsAre(8));
}

TEST_F(Launches, ACaptureOfAnotherSignatureIsRefused) {
  captured.arguments[0].bytes.resize(12);
  EXPECT_THROW(sampleOf(kernel, captured), Error);
}

TEST_F(Launches, AVariantTakesScalarsAndOnlyRealPointersAreRelocated) {
  const rewrite::Variant variant{.kernel = {.parameters = {data, width, data}}};
  const rewrite::ConcreteLaunch concrete{.arguments = {{Type::U64, 0x2010}, {Type::I16, -2}, {Type::U64, 0}}};
  const runtime::Launch launch = launchOf({}, captured, variant, concrete);
  EXPECT_THAT(launch.arguments.at(0).pointers, ElementsAre(0));
  EXPECT_THAT(launch.arguments.at(1).bytes, ElementsAre(0xfe, 0xff));
  EXPECT_THAT(launch.arguments.at(2).pointers, ElementsAre());
}

TEST_F(Launches, VariablesAreFoundUnderEitherCompilersMangling) {
  captured.allocations = {{.address = 1, .symbol = "mask"}, {.address = 2, .symbol = "_ZN11_INTERNAL_a2ns4maskE"}};
  const auto find = [&](const char *symbol) { return capturedVariable(captured, makeVariable({.symbol = symbol})); };
  EXPECT_EQ(find("_ZL4mask"), &captured.allocations[0]);
  EXPECT_EQ(find("_ZN2ns12_GLOBAL__N_14maskE"), &captured.allocations[1]);
  EXPECT_EQ(find("other"), nullptr);
}

} // namespace
} // namespace warpsmith::tool
