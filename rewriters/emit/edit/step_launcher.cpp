// The class for a loop of steps. Its object holds launches for as long as each is the one before with the buffers
// swapped.
#include "rewriters/emit/edit/chain_launcher.h"

#include "analysis/ir/walk.h"
#include "rewriters/emit/print/helpers.h"
#include "support/text.h"

namespace warpsmith::rewrite {

std::string ChainLauncher::printStepClass() const {
  const Link &link = links_.front();
  const std::string owed = printOwedWait(link.member + "[0].call.launch_stream");
  return concat(
      comment(edit_->headline), "namespace {\nclass ", className_, " {\npublic:\n", className_,
      "() : holds_earlier_trip(false), count_(0) {}\n\nvoid ", link.method, "(", link.signature.declare(true),
      ") {\nthis->take({", link.signature.forward(), "}, ", join(link.conditions, " && "), ");\n}\n",
      "// Makes the launches that are held, one by one. `has_waited` says that the program has waited for them.\n",
      "void flush(bool has_waited = false);\nvoid finish() {\n", owed.empty() ? "" : "if (count_ == 0) return;\n",
      "flush();\n", owed, "}\n\nbool holds_earlier_trip;\n\nprivate:\nint count_;\n", printRecord(link),
      "\nvoid take(const ", link.record, " &given, bool may_wait);\nstatic bool follows(const ", link.record,
      " &earlier, const ", link.record, " &later);\nbool launch_together();\n};\n} // namespace\n");
}

std::string ChainLauncher::printFollows() const {
  const Link &link = links_.front();
  const Stepping &stepping = *edit_->chain->stepping;
  const auto &kernel = std::get<ir::Kernel>(link.kernel->lifted);
  const auto sameBits = [&](const std::string &one, const std::string &other) {
    return concat(naming_.helperNamespace, "::", kSameBits, "(", one, ", ", other, ")");
  };
  std::vector<std::string> tests;
  for (const char *member : {"launch_grid", "launch_block", "launch_stream"})
    tests.push_back(sameBits(concat("earlier.", member), concat("later.", member)));
  const ir::VarSet used = ir::mentionedIn(kernel.body);
  for (const ir::Var &parameter : kernel.parameters) {
    if (!used.contains(parameter)) continue;
    const ir::Var &before = parameter == stepping.source   ? stepping.target
                            : parameter == stepping.target ? stepping.source
                                                           : parameter;
    const std::string earlier = valueIn("earlier.", link.signature, before),
                      later = valueIn("later.", link.signature, parameter);
    tests.push_back(ir::isMemory(parameter) && !isHidden(parameter)
                        ? concat("(const void *)", earlier, " == (const void *)", later)
                        : sameBits(earlier, later));
  }
  return concat("bool ", className_, "::follows(const ", link.record, " &earlier, const ", link.record,
                " &later) {\nreturn ", join(tests, " && "), ";\n}\n");
}

std::string ChainLauncher::printStepMethods() const {
  const Link &link = links_.front();
  const std::string &held = link.member;
  const std::string take = concat(
      "void ", className_, "::take(const ", link.record,
      " &given, bool may_wait) {\nif (count_ > 0 && !(may_wait && follows(", held, "[count_ - 1].call, given))) flush(",
      waitsUpTo(0) ? "true" : "", ");\nholds_earlier_trip = count_ > 0;\n", held,
      "[count_++].hold(given);\nif (!may_wait) return flush();\nif (count_ <= ", edit_->chain->stepping->march.steps,
      ") return;\n// The last step stays behind, to overwrite the buffer that the others leave out of date.\n",
      "if (!launch_together()) {\n--count_;\nflush();\n}\n", held, "[0].hold(given);\ncount_ = 1;\n}\n");
  const std::string flush =
      concat("void ", className_, "::flush(bool has_waited) {\nfor (int at_ = 0; at_ < count_; ++at_) {\n",
             printLaunchApart(link, held + "[at_]"), "}\nif (has_waited && count_ > 0) cudaStreamSynchronize(", held,
             "[0].call.launch_stream);\ncount_ = 0;\n}\n");
  return concat(printFollows(), "\n", take, "\n", flush);
}

} // namespace warpsmith::rewrite
