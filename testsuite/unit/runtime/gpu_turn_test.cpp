#include "runtime/toolkit/gpu_turn.h"
#include "support/files.h"

#include <gtest/gtest.h>

namespace warpsmith::runtime {
namespace {

TEST(GpuTurn, HasOneHolderAtATime) {
  const TemporaryFolder folder;
  const std::filesystem::path file = folder.path() / "lock";
  const std::chrono::milliseconds patience(5);
  {
    const GpuTurn first(file, patience);
    EXPECT_TRUE(first.isExclusive());
    EXPECT_FALSE(GpuTurn(file, patience).isExclusive());
  }
  EXPECT_TRUE(GpuTurn(file, patience).isExclusive());
}

TEST(GpuTurn, GoesOnWithoutItsFile) { EXPECT_FALSE(GpuTurn("/no/such/folder/lock").isExclusive()); }

} // namespace
} // namespace warpsmith::runtime
