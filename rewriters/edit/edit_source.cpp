#include "rewriters/edit/edit_source.h"

#include "rewriters/edit/check_entries.h"
#include "rewriters/edit/redirect.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using frontend::LaunchSite;

class Editor {
public:
  Editor(const frontend::SourceFile &source, const std::vector<KernelEdit> &edits, bool tracesLines)
      : source_(source), pool_(source.identifiers) {
    pool_.avoid(source.macros);
    naming_ = {source.macros, pool_.take(Naming().helperNamespace), false, tracesLines};
    helper_ = makeTwoStepHelper(naming_);
    for (const KernelEdit &edit : edits) {
      if (const std::optional<Reason> &obstacle = edit.kernel->obstacle)
        throw Error(obstacle->text, obstacle->location);
      launchers_.emplace_back(edit, pool_, naming_);
    }
  }

  EditedSource edit() {
    for (const Launcher &launcher : launchers_) addLauncher(launcher);
    std::vector<Redirect> redirects;
    for (const auto &[position, redirect] : redirects_) redirects.push_back(redirect);
    addHelpers(redirects);
    Redirection redirection = redirectLaunches(source_, redirects, helper_, pool_);
    insertions_.insert(insertions_.begin(), redirection.macros.begin(), redirection.macros.end());
    const auto lineAt = [&](size_t offset) {
      return lineDirective(1 + std::count(source_.text.data(), source_.text.data() + offset, '\n'),
                           source_.path.string());
    };
    for (Replacement &placed : placeInsertions(source_, insertions_)) {
      if (naming_.tracesLines) placed.text += lineAt(placed.span.begin);
      redirection.replacements.push_back(std::move(placed));
    }

    EditedSource result;
    result.text = applyReplacements(source_.text, std::move(redirection.replacements));
    if (naming_.tracesLines) result.text.insert(result.text.starts_with("\xef\xbb\xbf") ? 3 : 0, lineAt(0));
    for (const Launcher &launcher : launchers_) result.kernelNames.push_back(launcher.kernelNames);
    result.checkEntries = printCheckEntries(launchers_);
    return result;
  }

private:
  void insert(size_t offset, const Launcher &launcher, const std::string &code) {
    insertions_.push_back({offset, launcher.kernel().declaration.scope, layOut(code)});
  }

  /// The launcher template that all instantiations of the kernel's template share, which is added on first use.
  std::string genericLauncher(const Launcher &launcher, const frontend::KernelTemplate &pattern) {
    std::string &name = genericNames_[pattern.identity];
    if (name.empty()) {
      name = pool_.take("launch_any_" + launcher.kernel().name);
      insert(pattern.declaredAt, launcher, printGenericLauncher(launcher.kernel(), pattern, name, naming_));
    }
    return name;
  }

  void redirect(const LaunchSite &site, const Launcher &launcher, const std::string &name) {
    const std::vector<frontend::Scope> &home = launcher.kernel().declaration.scope;
    const std::vector<frontend::Scope> here = scopeAt(source_, site.spelling.position().front());
    const bool isVisible = std::ranges::mismatch(home, here).in1 == home.end() || qualifierOf(home) == "::";
    const std::string qualified = (isVisible ? "" : qualifierOf(home)) + name + site.spelling.templateArguments;
    redirects_.emplace(site.spelling.position(), Redirect{&site.spelling, qualified});
  }

  void addLauncher(const Launcher &launcher) {
    const frontend::KernelDeclaration &declaration = launcher.kernel().declaration;
    std::string generic;
    bool isNeededEarly = false;
    for (const LaunchSite &site : launcher.kernel().sites) {
      if (site.obstacle) continue;
      const bool isGeneric = site.spelling.isGeneric && declaration.pattern;
      if (isGeneric) generic = genericLauncher(launcher, *declaration.pattern);
      redirect(site, launcher, isGeneric ? generic : launcher.name);
      // A template may be instantiated anywhere, and a specialization has to come before that.
      isNeededEarly |= isGeneric || site.spelling.position().front() < declaration.definedAt;
    }
    const bool hasPrototype = isNeededEarly && declaration.declaredAt < declaration.definedAt;
    if (hasPrototype) insert(declaration.declaredAt, launcher, printPrototype(launcher));
    insert(declaration.definedAt, launcher, printDefinitions(launcher, hasPrototype, naming_));
    if (!generic.empty()) insert(declaration.declaredAt, launcher, printSpecialization(launcher, generic));
  }

  void addHelpers(const std::vector<Redirect> &redirects) {
    std::vector<const Variant *> variants;
    for (const Launcher &launcher : launchers_)
      for (const Variant &variant : launcher.edit->variants) variants.push_back(&variant);
    std::string code = printHelpers(variants, naming_);
    if (std::ranges::any_of(redirects, [](const Redirect &one) { return one.spelling->needsTwoSteps; }))
      code += (code.empty() ? "" : "\n") + helper_.definition;
    if (code.empty() || insertions_.empty()) return;
    const size_t first = std::ranges::min(insertions_, {}, &Insertion::offset).offset;
    insertions_.insert(insertions_.begin(), {fileScopeBefore(source_, first), {}, layOut(code)});
  }

  const frontend::SourceFile &source_;
  NamePool pool_;
  Naming naming_;
  TwoStepHelper helper_;
  std::vector<Launcher> launchers_;
  /// By KernelTemplate::identity.
  std::map<std::string, std::string> genericNames_;
  /// By position, since several launches can share their text.
  std::map<std::vector<size_t>, Redirect> redirects_;
  std::vector<Insertion> insertions_;
};

} // namespace

EditedSource editSource(const frontend::SourceFile &source, const std::vector<KernelEdit> &edits, bool tracesLines) {
  return Editor(source, edits, tracesLines).edit();
}

} // namespace warpsmith::rewrite
