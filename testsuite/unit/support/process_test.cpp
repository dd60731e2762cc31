// Children, their descendants, and what an interrupt leaves of them.
#include "support/process.h"

#include "support/error.h"
#include "support/files.h"

#include <csignal>
#include <gmock/gmock.h>
#include <thread>

namespace warpsmith {
namespace {

using namespace std::chrono_literals;

/// Waits for that, since a kill takes effect a little later. A zombie has ended too.
bool ends(const std::string &pid) {
  for (int attempt = 0; attempt < 3000; ++attempt, std::this_thread::sleep_for(10ms)) {
    try {
      if (readFile("/proc/" + std::to_string(std::stoi(pid)) + "/stat").find(") Z") != std::string::npos) return true;
    } catch (const Error &) {
      return true;
    }
  }
  return false;
}

TEST(Process, PassesArgumentsAndEnvironmentUntouched) {
  const Outcome outcome =
      run({{"sh", "-c", R"(printf '%s|' "$1" "$NAME"; echo error >&2; exit 3)", "sh", "a $b;*"}, {{"NAME", "c d"}}});
  EXPECT_EQ(outcome.output, "a $b;*|c d|error\n");
  EXPECT_EQ(outcome.describe(), "exited with status 3");
}

TEST(Process, KeepsMoreOutputThanAPipeHolds) {
  const Outcome outcome = run({{"head", "-c", "1000000", "/dev/zero"}});
  EXPECT_TRUE(outcome.succeeded());
  EXPECT_EQ(outcome.output.size(), 1000000U);
}

TEST(Process, NamesTheSignal) {
  EXPECT_EQ(run({{"sh", "-c", "kill -TERM $$"}}).describe(), "was killed by signal 15 (Terminated)");
}

TEST(Process, AMissingProgramIsAnError) {
  EXPECT_THAT([] { run({{"./no such program"}}); },
              testing::ThrowsMessage<Error>("cannot run './no such program': No such file or directory"));
}

TEST(Process, AHangIsEnded) { EXPECT_TRUE(run({.arguments = {"sleep", "600"}, .timeout = 50ms}).timedOut); }

TEST(Process, AThreadCanBeToldToGiveUp) {
  Outcome outcome;
  std::jthread waiting([&](std::stop_token stop) {
    stopCommandsOn(std::move(stop));
    outcome = run({{"sleep", "600"}});
  });
  waiting.request_stop();
  waiting.join();
  EXPECT_TRUE(outcome.timedOut);
  EXPECT_TRUE(run({{"true"}}).succeeded());
}

TEST(Process, DescendantsNeitherHoldItUpNorOutliveIt) {
  const Outcome outcome = run({{"sh", "-c", "sleep 600 & echo $!"}});
  EXPECT_TRUE(outcome.succeeded());
  EXPECT_TRUE(ends(outcome.output));
}

void beInterrupted(const std::filesystem::path &notes) {
  undoOnInterrupt();
  const TemporaryFolder folder;
  writeFileAtomically(notes / "folder", folder.path().string());
  run({{"sh", "-c", R"(sleep 600 & echo $! > "$1"; kill -INT $PPID; wait)", "sh", notes / "pid"}});
}

TEST(InterruptDeathTest, LeavesNoProcessAndNoFolder) {
  // Not a TemporaryFolder, which the interrupted copy of this process would remove.
  const std::filesystem::path notes = testing::TempDir() + "interrupt-" + std::to_string(getpid());
  std::filesystem::create_directory(notes);
  EXPECT_EXIT(beInterrupted(notes), testing::KilledBySignal(SIGINT), "");
  EXPECT_FALSE(std::filesystem::exists(readFile(notes / "folder")));
  EXPECT_TRUE(ends(readFile(notes / "pid")));
  std::filesystem::remove_all(notes);
}

} // namespace
} // namespace warpsmith
