// The class for a loop of steps. Its object holds launches for as long as each is the one before with the buffers
// swapped.
#include "rewriters/edit/chain_launcher.h"

#include "analysis/ir/walk.h"
#include "rewriters/print/helpers.h"
#include "support/text.h"

namespace warpsmith::rewrite {

std::string ChainLauncher::printStepClass() const {
  const Link &link = links_.front();
  return concat(comment(edit_->headline), "namespace {\nclass ", className_, " {\npublic:\n",
                "// `synchronizes` says that the loop waits for the GPU.\nexplicit ", className_,
                "(bool synchronizes = false) : synchronizes_(synchronizes), count_(0) {}\n~", className_,
                "() { finish(); }\n\nvoid ", link.method, "(", link.signature.declare(true), ") {\nthis->take({",
                link.signature.forward(),
                "});\n}\nvoid finish() { launch_apart(); }\n\nprivate:\nbool synchronizes_;\nint count_;\n",
                printRecord(link), "\nvoid take(const ", link.record, " &given);\nstatic bool follows(const ",
                link.record, " &earlier, const ", link.record,
                " &later);\nbool launch_together();\nvoid launch_apart();\n};\n} // namespace\n");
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
    const std::string earlier = valueIn("earlier.", link, before), later = valueIn("later.", link, parameter);
    tests.push_back(ir::isMemory(parameter) ? concat("(const void *)", earlier, " == (const void *)", later)
                                            : sameBits(earlier, later));
  }
  return concat("bool ", className_, "::follows(const ", link.record, " &earlier, const ", link.record,
                " &later) {\nreturn ", join(tests, " && "), ";\n}\n");
}

std::string ChainLauncher::printStepMethods() const {
  const Link &link = links_.front();
  const std::string &held = link.member;
  const std::string take =
      concat("void ", className_, "::take(const ", link.record, " &given) {\nif (count_ > 0 && !follows(", held,
             "[count_ - 1].call, given)) launch_apart();\nif (!", held,
             "[count_++].hold(given) || given.launch_shared != 0) return launch_apart();\nif (count_ <= ",
             edit_->chain->stepping->march.steps,
             ") return;\n// The last step stays behind, to overwrite the buffer that the others leave out of date.\n",
             "if (!launch_together()) return launch_apart();\n", held, "[0].hold(given);\ncount_ = 1;\n}\n");
  const std::string apart =
      concat("void ", className_, "::launch_apart() {\nfor (int at_ = 0; at_ < count_; ++at_) {\n",
             printLaunchApart(link, held + "[at_]"), "}\nif (synchronizes_ && count_ > 0) cudaStreamSynchronize(", held,
             "[0].call.launch_stream);\ncount_ = 0;\n}\n");
  return concat(printFollows(), "\n", take, "\n", apart);
}

} // namespace warpsmith::rewrite
