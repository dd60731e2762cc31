#include "support/file_lock.h"
#include "support/files.h"

#include <gtest/gtest.h>

namespace warpsmith {
namespace {

TEST(FileLock, HasOneHolderAtATime) {
  const TemporaryFolder folder;
  const std::filesystem::path file = folder.path() / "lock";
  const std::chrono::milliseconds patience(5);
  {
    const FileLock first(file, patience);
    EXPECT_TRUE(first.isExclusive());
    EXPECT_FALSE(FileLock(file, patience).isExclusive());
  }
  EXPECT_TRUE(FileLock(file, patience).isExclusive());
}

TEST(FileLock, GoesOnWithoutItsFile) { EXPECT_FALSE(FileLock("/no/such/folder/lock", {}).isExclusive()); }

} // namespace
} // namespace warpsmith
