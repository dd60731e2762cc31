// Whole files, links and temporary folders.
#include "support/files.h"

#include "support/error.h"

#include <gmock/gmock.h>

namespace warpsmith {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Files : public testing::Test {
protected:
  fs::path at(const char *name) const { return folder.path() / name; }

  TemporaryFolder folder;
};

TEST_F(Files, BytesSurviveAndNothingElseIsLeft) {
  const std::string bytes("a\0\r\n\xff", 5);
  writeFileAtomically(at("file"), "an older and longer text");
  writeFileAtomically(at("file"), bytes);
  EXPECT_EQ(readFile(at("file")), bytes);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
}

TEST_F(Files, FailuresNameThePathAndTheCause) {
  EXPECT_THAT([&] { readFile(at("absent")); }, ThrowsMessage<Error>(HasSubstr("absent': No such file")));
  EXPECT_THAT([&] { readFile(folder.path()); }, ThrowsMessage<Error>(HasSubstr("Is a directory")));
  EXPECT_THAT([&] { checkWritable(at("absent/file")); }, ThrowsMessage<Error>(HasSubstr("No such file")));
  EXPECT_THAT([&] { writeFileAtomically(folder.path(), ""); }, ThrowsMessage<Error>(HasSubstr("Is a directory")));
}

TEST_F(Files, WritingKeepsLinksAndPermissions) {
  writeFileAtomically(at("file"), "old");
  fs::permissions(at("file"), fs::perms::owner_all);
  fs::create_symlink("file", at("link"));
  writeFileAtomically(at("link"), "new");
  EXPECT_TRUE(fs::is_symlink(at("link")));
  EXPECT_EQ(readFile(at("file")), "new");
  EXPECT_EQ(fs::status(at("file")).permissions(), fs::perms::owner_all);
}

TEST_F(Files, OneFileIsRecognisedUnderAnyName) {
  writeFileAtomically(at("file"), "");
  fs::create_hard_link(at("file"), at("hard"));
  fs::create_symlink("unborn", at("dangling"));
  EXPECT_TRUE(sameFile(at("file"), at("hard")));
  EXPECT_TRUE(sameFile(at("dangling"), at("./unborn")));
  EXPECT_FALSE(sameFile(at("file"), at("unborn")));
}

TEST(Room, AFullDiskIsNamed) {
  const TemporaryFolder folder;
  EXPECT_NO_THROW(requireRoom(folder.path(), 1));
  EXPECT_THAT([&] { requireRoom(folder.path(), uintmax_t{1} << 44); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("MiB free")));
}

TEST(TemporaryFolder, GoesWithItsContents) {
  fs::path path;
  {
    const TemporaryFolder folder;
    path = folder.path();
    writeFileAtomically(path / "file", "text");
  }
  EXPECT_FALSE(fs::exists(path));
}

} // namespace
} // namespace warpsmith
