#include "runtime/capture/gaps.h"
#include "runtime/capture/ledger.h"
#include "runtime/capture/record.h"
#include "testsuite/unit/runtime/common.h"

namespace warpsmith::runtime {
namespace {

namespace fs = std::filesystem;

class Manifest : public testing::Test {
protected:
  void SetUp() override { fs::copy(fixtures / "capture-v1", folder.path()); }

  std::string errorAfterReplacing(const std::string &from, const std::string &to) {
    std::string text = readFile(fixtures / "capture-v1" / manifestName);
    writeFileAtomically(folder.path() / manifestName, text.replace(text.find(from), from.size(), to));
    return errorFrom([&] { readCapture(folder.path()); });
  }

  TemporaryFolder folder;
};

TEST_F(Manifest, ReadsVersionOne) {
  const Capture capture = readCapture(folder.path());
  EXPECT_EQ(capture.arch, "sm_90");
  const CapturedLaunch &launch = capture.kernels.at(0).launches.at(0);
  EXPECT_EQ(launch.block, (Dim3{4, 1, 1}));
  EXPECT_EQ(launch.allocationAt(launch.arguments.at(1).addressAt(0)), &launch.allocations.at(1));
  EXPECT_EQ(launch.allocations.at(2).symbol, "weights");
  EXPECT_EQ(launch.replayObstacle(), "");
  EXPECT_EQ(capture.kernels.at(1).count, 1U);
}

TEST_F(Manifest, ReadsWhatItWrites) {
  const Capture capture = readCapture(folder.path());
  writeCapture(capture);
  EXPECT_TRUE(readCapture(folder.path()).kernels == capture.kernels);
}

TEST_F(Manifest, ContentsAreOptionalButNeededForReplay) {
  ASSERT_EQ(errorAfterReplacing(R"("contents": "memory-0.bin",)", ""), "no error");
  EXPECT_THAT(readCapture(folder.path()).kernels[0].launches[0].replayObstacle(), HasSubstr("not its memory"));
}

TEST_F(Manifest, NamesWhatIsDamaged) {
  EXPECT_THAT(errorAfterReplacing("\"version\": 1", "\"version\": 2"), HasSubstr("has version 2"));
  EXPECT_THAT(errorAfterReplacing("]\n}", ""), HasSubstr("cut short"));
  EXPECT_THAT(errorAfterReplacing("[4, 1, 1]", "[4, 1]"), HasSubstr("kernels[0].launches[0].block does not have"));
  EXPECT_THAT(errorAfterReplacing("[4, 1, 1]", "[-4, 1, 1]"), HasSubstr("block[0] is not a whole number"));
  EXPECT_THAT(errorAfterReplacing("04000000", "04zz0000"), HasSubstr("not hexadecimal"));
  EXPECT_THAT(errorAfterReplacing("\"pointers\": [0]", "\"pointers\": [1]"), HasSubstr("outside its value"));
  EXPECT_THAT(errorAfterReplacing("00020000007f", "00030000007f"), HasSubstr("points into no allocation"));
  EXPECT_THAT(errorAfterReplacing("\"size\": 16", "\"size\": 17"), HasSubstr("has 17 bytes"));
  EXPECT_THAT(errorAfterReplacing("memory-0", "../memory-0"), HasSubstr("not a plain file name"));
  EXPECT_THAT(errorAfterReplacing("memory-0", "memory-1"), HasSubstr("which is missing"));
}

std::string errorOfScript(const std::string &script, const fs::path &folder, int seconds = 60) {
  return errorFrom([&] { record({{"sh", "-c", script}, folder, toolkit, std::chrono::seconds(seconds)}); });
}

TEST(Record, SaysHowTheProgramFailedAndLeavesNothing) {
  const TemporaryFolder parent;
  const fs::path folder = parent.path() / "capture";
  EXPECT_EQ(errorOfScript("echo no input; exit 3", folder), "'sh' exited with status 3; its output ended:\nno input");
  EXPECT_THAT(errorOfScript("kill -KILL $$", folder), HasSubstr("signal 9"));
  EXPECT_THAT(errorOfScript("sleep 600", folder, 0), HasSubstr("did not finish"));
  EXPECT_THAT(errorOfScript("true", folder), HasSubstr("launched no kernel"));
  EXPECT_FALSE(fs::exists(folder));
}

TEST(Record, ReplacesOnlyAnEarlierCaptureAndOnlyOnSuccess) {
  const TemporaryFolder folder;
  writeFileAtomically(folder.path() / "notes.txt", "mine");
  const std::string script = "cp '" + (fixtures / "capture-v1").string() + "'/* \"$WARPSMITH_CAPTURE_FOLDER\"";
  EXPECT_THAT(errorOfScript(script, folder.path()), HasSubstr("neither empty nor an earlier capture"));

  writeFileAtomically(folder.path() / manifestName, R"({"camera": 1})");
  EXPECT_THAT(errorOfScript(script, folder.path()), HasSubstr("neither empty nor an earlier capture"));

  const std::string earlier = R"({"version": 1, "kernels": [)";
  writeFileAtomically(folder.path() / manifestName, earlier);
  writeFileAtomically(folder.path() / "memory-9.bin", "earlier");
  EXPECT_THAT(errorOfScript(script + "; false", folder.path()), HasSubstr("status 1"));
  EXPECT_EQ(readFile(folder.path() / manifestName), earlier);

  EXPECT_EQ(errorOfScript(script, folder.path()), "no error");
  EXPECT_FALSE(fs::exists(folder.path() / "memory-9.bin"));
  EXPECT_EQ(readFile(folder.path() / "notes.txt"), "mine");
}

CapturedLaunch launchOf(std::uint32_t blocks, std::uint8_t scalar = 0, std::uint8_t pointer = 0) {
  return {.grid = {blocks, 1, 1}, .arguments = {{0, std::vector<std::uint8_t>(8, pointer), {0}}, {8, {scalar}}}};
}

TEST(Ledger, TellsLaunchesApartByScalarsButNotByPointers) {
  Ledger ledger(4);
  EXPECT_TRUE(ledger.admit("k", 1, launchOf(1, 0, 1), false));
  EXPECT_FALSE(ledger.admit("k", 2, launchOf(1, 0, 2), false));
  EXPECT_TRUE(ledger.admit("k", 3, launchOf(1, 7, 2), false));
  for (const CallId call : {1, 2, 3}) ledger.addRun("k", call, call * 10);
  const CapturedKernel kernel = ledger.kernels().at(0);
  EXPECT_EQ(kernel.launches.at(0).count, 2U);
  EXPECT_EQ(kernel.launches.at(0).totalMs, 30);
  EXPECT_EQ(kernel.totalMs, 60);
}

TEST(Ledger, KeepsLargeLaunchesOfASweepWithFewSnapshots) {
  Ledger ledger(4);
  int snapshots = 0;
  for (CallId blocks = 1; blocks <= 1000; ++blocks) {
    snapshots += ledger.admit("k", blocks, launchOf(blocks), false) ? 1 : 0;
    ledger.addRun("k", blocks, 1);
  }
  const CapturedKernel kernel = ledger.kernels().at(0);
  EXPECT_LT(snapshots, 20);
  EXPECT_EQ(kernel.launches.size(), 4U);
  EXPECT_GT(kernel.launches.back().grid[0], 500U);
  EXPECT_EQ(kernel.totalMs, 1000);
}

TEST(Ledger, KeepsLaunchesOnLargerBuffersThoughTheirGridStays) {
  Ledger ledger(4);
  for (CallId width = 1; width <= 100; ++width) {
    CapturedLaunch launch = launchOf(64, static_cast<int>(width));
    launch.allocations = {{.address = 1 << 20, .size = uint64_t{width} << 20}};
    ledger.admit("k", width, launch, false);
  }
  EXPECT_GT(ledger.kernels().at(0).launches.back().allocations.at(0).size, 50U << 20);
}

TEST(Ledger, AProvisionalLaunchGivesWay) {
  Ledger ledger(1);
  EXPECT_TRUE(ledger.admit("k", 1, launchOf(9), true));
  EXPECT_TRUE(ledger.admit("k", 2, launchOf(9), false));
  EXPECT_FALSE(ledger.admit("k", 3, launchOf(9), false));
  EXPECT_TRUE(ledger.admit("other", 4, launchOf(9), true));
  EXPECT_TRUE(ledger.admit("other", 5, launchOf(1), false));
}

TEST(Ledger, ForgetsRefusedCallsAndExplainsGraphs) {
  Ledger ledger(4);
  ledger.admit("refused", 1, launchOf(1), false);
  ledger.retract(1);
  ledger.addRun("graphed", 2, 1);
  ASSERT_EQ(ledger.kernels().size(), 1U);
  EXPECT_THAT(ledger.kernels()[0].unreplayable, HasSubstr("graph"));
}

TEST(Gaps, AreTheUsualIdleTimeBeforeEachKernel) {
  Gaps gaps;
  gaps.note("first", 1000, 2000);
  EXPECT_EQ(gaps.msBefore("first"), 0);
  // One follows a snapshot, and the kernel on another stream starts before the step has ended.
  for (const std::uint64_t start : {5000, 900000, 905000}) {
    gaps.note("step", start, start + 2000);
    gaps.note("beside", start + 500, start + 1000);
  }
  EXPECT_DOUBLE_EQ(gaps.msBefore("step"), 0.003);
  EXPECT_EQ(gaps.msBefore("beside"), 0);
  EXPECT_EQ(gaps.msBefore("unknown"), 0);
}

} // namespace
} // namespace warpsmith::runtime
