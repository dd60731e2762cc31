// What the tool reads from people and compilers, and what it writes for them.
#include "rewriters/pipeline/passes.h"
#include "support/words.h"
#include "tool/cli/command_line.h"
#include "tool/report/console.h"
#include "tool/report/json_report.h"
#include "tool/report/summary.h"
#include "tool/session/nvcc.h"

#include <gmock/gmock.h>

namespace warpsmith::tool {
namespace {

using rewrite::Rewrite;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;

TEST(Words, AreSplitAsAShellWouldButNotExpanded) {
  EXPECT_THAT(splitWords(R"( a\ b  'c "d'e "f\"\g" '' $HOME;* )"),
              Optional(ElementsAre("a b", "c \"de", "f\"\\g", "", "$HOME;*")));
  EXPECT_THAT(splitWords(" "), Optional(IsEmpty()));
  EXPECT_EQ(splitWords("a 'b"), std::nullopt);
}

Options optimizeWith(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"optimize", "-o", "out.cu"});
  return parseCommandLine(arguments).options;
}

TEST(CommandLine, RunTakesAnyText) {
  EXPECT_THAT(optimizeWith({"in.cu", "--run", "-n 5 --help"}).runArguments, Optional(ElementsAre("-n", "5", "--help")));
  EXPECT_THAT(optimizeWith({"--run", "", "in.cu"}).runArguments, Optional(IsEmpty()));
  EXPECT_THAT(optimizeWith({"--run=", "in.cu"}).runArguments, Optional(IsEmpty()));
  EXPECT_EQ(optimizeWith({"in.cu"}).runArguments, std::nullopt);
}

TEST(CommandLine, RepeatedOptionsLeaveTheSourceAndNvccsFlagsAlone) {
  const Options options = optimizeWith({"--report", "a,b.json", "--report", "[c]", "in.cu", "--", "-o", "--help"});
  EXPECT_EQ(options.source, "in.cu");
  EXPECT_THAT(options.reports, ElementsAre("a,b.json", "[c]"));
  EXPECT_THAT(options.nvccFlags, ElementsAre("-o", "--help"));
}

TEST(CommandLine, OnlySkipAndForceCombine) {
  const Options options =
      optimizeWith({"--only", "unroll,coarsen", "--skip", "unroll", "--force", "vectorize", "in.cu"});
  EXPECT_THAT(options.allowed, ElementsAre(Rewrite::Coarsen, Rewrite::Vectorize));
  EXPECT_THAT(options.forced, ElementsAre(Rewrite::Vectorize));
  EXPECT_EQ(optimizeWith({"in.cu"}).allowed, rewrite::allRewrites());
}

std::string firstErrorOf(std::string_view output) {
  const Reason error = firstError(output);
  return error.location.text() + "|" + error.text;
}

TEST(FirstError, IsFoundInEachToolsWords) {
  EXPECT_EQ(firstErrorOf("a.cu(2): warning #177-D: unused\n  puts(\"x: error: y\");\na (1).cu(3): error: no: way\n"),
            "a (1).cu:3:1|no: way");
  EXPECT_EQ(firstErrorOf("a.cu(7): error #20011-D: calling a host function"), "a.cu:7:1|calling a host function");
  EXPECT_EQ(firstErrorOf("a.cu:1:10: fatal error: b.h: No such file"), "a.cu:1:10|b.h: No such file");
  EXPECT_EQ(firstErrorOf("ld: x.o:(.text+0x17): undefined reference to `main'\ncollect2: error: ld returned 1"),
            "|undefined reference to `main'");
  EXPECT_EQ(firstErrorOf("ptxas info    : 0 bytes\nptxas error   : too much shared data"), "|too much shared data");
}

TEST(Console, RedrawsProgressOnATerminalAndErasesItForADiagnostic) {
  std::ostringstream stream;
  Console console(stream, 6, false);
  console.progress("one");
  console.tick("too long");
  console.warning("text", {"a.cu", 3, 4});
  EXPECT_EQ(stream.str(), "\r\x1b[Kone\r\x1b[Ktoo l\r\x1b[Ka.cu:3:4: warning: text\n");
}

TEST(Console, WritesPlainLinesElsewhere) {
  std::ostringstream stream;
  Console console(stream, 0, false);
  console.progress("one");
  console.tick("two");
  console.log("three");
  console.error("text");
  EXPECT_EQ(stream.str(), "warpsmith: one\nwarpsmith: error: text\n");
}

Report measuredReport() {
  KernelReport kernel{.name = "blur", .displayName = "blur<float>", .location = {"caf\xe9\n.cu", 4, 17}};
  kernel.before.classification = {model::Bound::Compute, model::Resource::Issue, model::Evidence::Counters};
  kernel.times = Times{0.325, 0.0625};
  kernel.rewrites = {{"coarsen", Fate::Applied}, {"unroll", Fate::Lost, {}, 1.5}, {"promote", Fate::Declined, {"no"}}};
  kernel.variants = {{.kernel = "blur_fast", .schedule = "coarsen 4x2"}};
  return {.source = "in.cu", .output = "out.cu", .measured = true, .device = "Card", .kernels = {kernel}};
}

TEST(JsonReport, HoldsEachFateAndSurvivesBytesThatAreNotUtf8) {
  std::string json = toJson(measuredReport());
  std::erase_if(json, [](char character) { return character == ' ' || character == '\n'; });
  EXPECT_THAT(json, HasSubstr("\"file\":\"caf\xef\xbf\xbd\\n.cu\""));
  EXPECT_THAT(json,
              HasSubstr(R"("applied":["coarsen"],"applicable":[],"lost":[{"rewrite":"unroll","best_speedup":1.5}],)"
                        R"("declined":[{"rewrite":"promote","reason":"no","location":null}],)"
                        R"("before_ms":0.325,"after_ms":0.0625)"));
}

TEST(Summary, DoubtsAGainThatWasTimedOnAnUnusualLaunch) {
  Report report{.measured = true};
  KernelReport &kernel = report.kernels.emplace_back(KernelReport{.displayName = "spread", .timeShare = 1});
  kernel.variants.emplace_back();
  kernel.times = Times{0.8, 0.2};
  kernel.capturedMs = 0.7;
  EXPECT_THAT(optimizeSummary(report), HasSubstr("4.00x over all launches, by the times below"));
  kernel.capturedMs = 0.45;
  EXPECT_THAT(optimizeSummary(report), HasSubstr("but spread averages 0.450 ms in the program"));
  // Events add a few microseconds to any replay.
  kernel.times = Times{0.006, 0.004};
  kernel.capturedMs = 0.003;
  EXPECT_THAT(optimizeSummary(report), HasSubstr("by the times below"));
}

TEST(Summary, GivesClassRewritesAndTimes) {
  EXPECT_THAT(optimizeSummary(measuredReport()),
              HasSubstr("  bound        compute (issue slots), from counters\n"
                        "  rewrites     coarsen 4x2\n"
                        "  time         0.325 -> 0.0625 ms, 5.20x\n"
                        "wrote out.cu: 1 of 1 kernel rewritten, verified and timed on Card\n"));
}

} // namespace
} // namespace warpsmith::tool
