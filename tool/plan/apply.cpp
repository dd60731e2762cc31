#include "tool/plan/apply.h"

#include "analysis/frontend/parse.h"
#include "rewriters/edit/edit_source.h"
#include "support/files.h"
#include "support/text.h"
#include "tool/plan/key.h"
#include "tool/plan/variants.h"

#include <algorithm>

namespace warpsmith::tool {
namespace {

class Applier {
public:
  Applier(const Plan &plan, const Application &application, Console &console)
      : plan_(plan), application_(application), console_(console) {}

  Applied run() {
    const std::vector<const PlannedSource *> entries = entriesFor(plan_, application_.source);
    if (entries.empty())
      throw Error(concat("the plan '", plan_.path.string(), "' was made for other sources; it has nothing for '",
                         application_.source.string(), "'"));
    std::vector<std::string> planned;
    frontend::Toolchain toolchain;
    for (const PlannedSource *entry : entries) {
      const std::string &asked = application_.architecture;
      toolchain = frontend::makeToolchain(application_.nvccFlags, asked.empty() ? entry->architecture : asked);
      if (toolchain.architecture == entry->architecture) return apply(*entry, toolchain);
      planned.push_back(entry->architecture);
    }
    stale(concat("the plan has '", application_.source.string(), "' for ", join(planned, " and "), ", not for ",
                 toolchain.architecture),
          {});
    return {readFile(application_.source)};
  }

private:
  void stale(const std::string &what, const Location &where) const {
    if (application_.isStrict) throw Error(what + "; tune it again", where);
    console_.warning(what + "; it is left as written until you tune it again", where);
  }

  Applied apply(const PlannedSource &entry, const frontend::Toolchain &toolchain) const {
    if (entry.kernels.empty()) return {readFile(application_.source)};
    const frontend::SourceFile source = frontend::parseSource(application_.source, toolchain);
    for (const PlannedKernel &planned : entry.kernels)
      if (std::ranges::count(source.kernels, planned.name, &frontend::KernelSource::displayName) == 0)
        stale(concat("the plan has a kernel '", planned.name, "', which '", application_.source.string(),
                     "' no longer has"),
              {});
    std::vector<rewrite::KernelEdit> edits;
    for (const frontend::KernelSource &kernel : source.kernels) {
      const auto isNamesake = [&](const PlannedKernel &planned) { return planned.name == kernel.displayName; };
      if (std::ranges::none_of(entry.kernels, isNamesake)) continue;
      // Overloads share a name.
      const std::string key = keyOf(kernel, toolchain);
      const auto planned = std::ranges::find_if(
          entry.kernels, [&](const PlannedKernel &one) { return isNamesake(one) && one.key == key; });
      if (planned != entry.kernels.end())
        edits.push_back(editOf(kernel, *planned));
      else if (std::ranges::count(source.kernels, kernel.displayName, &frontend::KernelSource::displayName) <=
               std::ranges::count_if(entry.kernels, isNamesake))
        stale(concat("the plan for '", kernel.displayName,
                     "' is stale: the kernel, its launches, the flags or nvcc's release have changed"),
              kernel.location);
    }
    return {rewrite::editSource(source, edits, application_.tracesLines).text, edits.size()};
  }

  rewrite::KernelEdit editOf(const frontend::KernelSource &kernel, const PlannedKernel &planned) const {
    rewrite::KernelEdit edit{&kernel};
    for (const PlannedVariant &entry : planned.variants) {
      const rewrite::Variant &variant =
          edit.variants.emplace_back(variantOf(entry, std::get<ir::Kernel>(kernel.lifted)));
      const bool isAsTuned = codeDigestOf(variant) == entry.code;
      if (!isAsTuned && entry.times)
        console_.note(concat("the code for '", kernel.displayName,
                             "' is not spelled as when it was verified; tuning again would verify it"),
                      kernel.location);
      edit.headlines.push_back(
          headlineOf(kernel.displayName, variant, isAsTuned ? entry.times : std::nullopt, planned.device));
    }
    return edit;
  }

  const Plan &plan_;
  const Application &application_;
  Console &console_;
};

} // namespace

std::vector<const PlannedSource *> entriesFor(const Plan &plan, const std::filesystem::path &source) {
  std::vector<const PlannedSource *> entries;
  const std::string name = plan.nameOf(source);
  for (const PlannedSource &entry : plan.sources)
    if (entry.file == name) entries.push_back(&entry);
  std::ranges::sort(entries, std::greater{}, [](const PlannedSource *entry) {
    return std::pair(entry->architecture.find_last_of("0123456789"), entry->architecture);
  });
  return entries;
}

Applied applyPlan(const Plan &plan, const Application &application, Console &console) {
  return Applier(plan, application, console).run();
}

} // namespace warpsmith::tool
