#include "analysis/frontend/launch_sites.h"

#include "analysis/frontend/launch_spelling.h"
#include "analysis/frontend/launch_values.h"
#include "analysis/frontend/location.h"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Lex/Preprocessor.h>
#include <set>

namespace warpsmith::frontend {
namespace {

using llvm::dyn_cast;

/// The kernel's name, if the launch uses it and not a pointer or a template's parameter.
const clang::DeclRefExpr *nameIn(const clang::CUDAKernelCallExpr &launch) {
  const clang::Expr *callee = launch.getCallee();
  while (llvm::isa<clang::ImplicitCastExpr, clang::ParenExpr>(callee))
    callee = llvm::cast<clang::Expr>(*callee->child_begin());
  const auto *name = dyn_cast<clang::DeclRefExpr>(callee);
  return name && llvm::isa<clang::FunctionDecl>(name->getDecl()) ? name : nullptr;
}

llvm::StringRef nameCalled(const clang::CallExpr &call) {
  const clang::FunctionDecl *callee = call.getDirectCallee();
  return callee && callee->getIdentifier() ? callee->getName() : "";
}

/// A call of the CUDA runtime that is given a kernel, and changes at most its speed.
bool onlyInspects(const clang::CallExpr &call) {
  const llvm::StringRef name = nameCalled(call);
  const auto *attribute =
      name == "cudaFuncSetAttribute" ? dyn_cast<clang::DeclRefExpr>(call.getArg(1)->IgnoreParenImpCasts()) : nullptr;
  if (attribute) return attribute->getDecl()->getName() == "cudaFuncAttributePreferredSharedMemoryCarveout";
  return name.starts_with("cudaFuncGet") || name.starts_with("cudaOccupancy") ||
         llvm::is_contained({"cudaFuncSetCacheConfig", "cudaFuncSetSharedMemConfig"}, name);
}

bool isInstantiated(const clang::FunctionDecl &function) {
  const auto *parent = llvm::dyn_cast_or_null<clang::FunctionDecl>(function.getParentFunctionOrMethod());
  return function.isTemplateInstantiation() || (parent && isInstantiated(*parent));
}

bool runsOnDevice(const clang::FunctionDecl &function) {
  // Clang marks every lambda for both sides, where nvcc goes by the function around it.
  const auto *device = function.getAttr<clang::CUDADeviceAttr>();
  const auto *parent = llvm::dyn_cast_or_null<clang::FunctionDecl>(function.getParentFunctionOrMethod());
  return function.hasAttr<clang::CUDAGlobalAttr>() || (device && !device->isImplicit()) ||
         (parent && runsOnDevice(*parent));
}

struct Launch {
  /// Null if it is not one of the user's.
  KernelSource *kernel = nullptr;
  LaunchSite site;
  bool isSpelled = false;
  /// Whether it needs the compiler to supply default arguments or to deduce template arguments.
  bool needsOverloading = false;
  const clang::CUDAKernelCallExpr *call = nullptr;
  const clang::FunctionDecl *caller = nullptr;
};

class SiteFinder {
public:
  SiteFinder(const KernelTable &kernels, const clang::Preprocessor &preprocessor, const Places &places,
             const ParseErrors &errors)
      : kernels_(kernels), preprocessor_(preprocessor), places_(places), errors_(errors) {}

  /// `caller` is null for a global's initializer.
  void scan(const clang::Stmt *statement, const clang::FunctionDecl *caller) {
    if (!statement || llvm::isa<clang::LambdaExpr>(statement)) return; // A lambda is a function of its own.
    const clang::Stmt *named = nullptr;
    if (const auto *call = dyn_cast<clang::CallExpr>(statement); call && caller && !runsOnDevice(*caller))
      noteLaunchCall(*call);
    if (const auto *call = dyn_cast<clang::CallExpr>(statement); call && !onlyInspects(*call) &&
                                                                 nameCalled(*call).ends_with("SetAttribute") &&
                                                                 nameCalled(*call).contains("Func"))
      attributeSetter_ = locationOf(call->getBeginLoc(), preprocessor_.getSourceManager());
    const auto *launch = dyn_cast<clang::CUDAKernelCallExpr>(statement);
    launchesByPointer_ |= launch && caller && !nameIn(*launch) && !runsOnDevice(*caller);
    if (launch && caller && nameIn(*launch)) {
      addLaunch(*launch, *caller);
      named = launch->getCallee();
    } else if (const auto *call = dyn_cast<clang::CallExpr>(statement); call && onlyInspects(*call)) {
      return;
    } else if (const auto *reference = dyn_cast<clang::DeclRefExpr>(statement)) {
      Launch use = launchOf(*reference);
      if (use.kernel) addressed_.insert(use.kernel);
      use.site.isAddress = true;
      if (use.kernel && use.kernel->obstacle) block(use, use.kernel->obstacle->text);
      if (use.kernel) launches_.push_back(std::move(use));
    }
    for (const clang::Stmt *child : statement->children())
      if (child != named) scan(child, caller);
  }

  SiteTable finish(std::vector<LaunchCall> &launchCalls) {
    for (const auto &entry : calls_) launchCalls.push_back(entry.second);
    for (Launch &launch : launches_) {
      launch.site.mayReachChevrons = launch.site.isAddress && launchesByPointer_;
      if (launch.site.isAddress && calls_.empty() && !launchesByPointer_)
        block(launch, "the kernel's address is taken, and nothing in this file launches through a pointer");
    }
    makeDispatchesGeneric();
    // Attributes decide which launches CUDA accepts and how it runs them, and a pointer may carry any of these there.
    for (Launch &launch : launches_)
      if (attributeSetter_ && addressed_.contains(launch.kernel) && !launch.site.obstacle)
        launch.site.obstacle =
            Reason{"the program may set the kernel's attributes, which a new kernel would lack", *attributeSetter_};
    for (const auto &[position, group] : byText()) reconcile(group);
    SiteTable sites;
    for (Launch &launch : launches_) {
      if (!launch.kernel) continue;
      if (launch.call) sites[launch.call] = {launch.kernel, launch.kernel->sites.size()};
      launch.kernel->sites.push_back(std::move(launch.site));
    }
    return sites;
  }

private:
  static void block(Launch &launch, const std::string &why) {
    if (!launch.site.obstacle) launch.site.obstacle = Reason{why, launch.site.location};
  }

  std::map<std::vector<size_t>, std::vector<Launch *>> byText() {
    std::map<std::vector<size_t>, std::vector<Launch *>> groups;
    for (Launch &launch : launches_)
      if (launch.isSpelled) groups[launch.site.spelling.position()].push_back(&launch);
    return groups;
  }

  /// A macro that repeats a launch for several types does what a template would.
  void makeDispatchesGeneric() {
    for (const auto &[position, group] : byText()) {
      const auto isOther = [first = group.front()->kernel](const Launch *launch) { return launch->kernel != first; };
      if (std::ranges::none_of(group, isOther)) continue;
      for (Launch *launch : group)
        if (!launch->site.spelling.isGeneric) describe(*launch, true);
    }
  }

  void noteLaunchCall(const clang::CallExpr &call) {
    const llvm::StringRef name = nameCalled(call);
    if (!llvm::is_contained({"cudaLaunchKernel", "cudaLaunchKernelEx", "cudaLaunchKernelExC"}, name)) return;
    const auto *callee = dyn_cast<clang::DeclRefExpr>(call.getCallee()->IgnoreParenImpCasts());
    if (!callee || callee->hasExplicitTemplateArgs() ||
        !callee->getDecl()->getDeclContext()->getRedeclContext()->isTranslationUnit())
      return;
    const clang::SourceManager &sources = preprocessor_.getSourceManager();
    const auto spelled = sources.getSpellingLoc(callee->getLocation()),
               used = sources.getExpansionLoc(callee->getLocation());
    if (!sources.isWrittenInMainFile(spelled) || !sources.isWrittenInMainFile(used)) return;
    const size_t begin = sources.getFileOffset(spelled), usedAt = sources.getFileOffset(used);
    LaunchCall &known = calls_.try_emplace(begin, LaunchCall{{begin, begin + name.size()}, usedAt}).first->second;
    known.usedAt = std::min(known.usedAt, usedAt);
  }

  Launch launchOf(const clang::DeclRefExpr &name) const {
    Launch launch;
    const auto found = kernels_.find(dyn_cast<clang::FunctionDecl>(name.getDecl()->getCanonicalDecl()));
    if (found == kernels_.end()) return launch;
    launch.kernel = found->second;
    launch.site.location = locationOf(name.getBeginLoc(), preprocessor_.getSourceManager());
    return launch;
  }

  void addLaunch(const clang::CUDAKernelCallExpr &call, const clang::FunctionDecl &caller) {
    Launch &launch = launches_.emplace_back(launchOf(*nameIn(call)));
    launch.call = &call;
    launch.caller = &caller;
    findConstants(call, caller, launch.site);
    describe(launch, isInstantiated(caller));
  }

  /// With `isRepeated`, its text stands for launches of other instantiations too.
  void describe(Launch &launch, bool isRepeated) {
    const clang::CUDAKernelCallExpr &call = *launch.call;
    const clang::FunctionDecl &caller = *launch.caller;
    const clang::DeclRefExpr &name = *nameIn(call);
    const clang::FunctionTemplateDecl *primary = llvm::cast<clang::FunctionDecl>(name.getDecl())->getPrimaryTemplate();
    const bool isGeneric = primary && isRepeated;
    // Another instantiation of that text may have been lost, and the types of its arguments may be wrong.
    if (const Reason *error = errors_.in(caller);
        error && (call.containsErrors() || isGeneric || name.hadMultipleCandidates() || primary))
      block(launch, "Clang cannot parse the function that launches it: " + error->text);
    if (runsOnDevice(caller)) block(launch, "the launch is in device code");

    auto spelling = spellLaunch(call, name, isGeneric, preprocessor_, places_);
    if (const std::string *why = std::get_if<std::string>(&spelling)) {
      launch.site.isInHeader = *why == kLaunchIsInHeader;
      if (!launch.site.isInHeader) block(launch, *why);
      if (launch.kernel && launch.kernel->obstacle) block(launch, launch.kernel->obstacle->text);
      return;
    }
    launch.isSpelled = true;
    launch.site.spelling = std::get<LaunchSpelling>(std::move(spelling));
    launch.site.spelling.needsTwoSteps |= orderMatters(call, caller);
    const bool usesDefaults = call.getNumArgs() > 0 && call.getArg(call.getNumArgs() - 1)->isDefaultArgument();
    launch.needsOverloading =
        usesDefaults || (isGeneric && name.getNumTemplateArgs() < primary->getTemplateParameters()->size());
    if (launch.kernel) checkDeclaration(launch, call);
  }

  static void checkDeclaration(Launch &launch, const clang::CUDAKernelCallExpr &call) {
    if (launch.kernel->obstacle) return block(launch, launch.kernel->obstacle->text);
    const KernelDeclaration &declaration = launch.kernel->declaration;
    const LaunchSpelling &spelling = launch.site.spelling;
    size_t declaredAt = declaration.declaredAt;
    if (spelling.isGeneric) {
      if (!declaration.pattern) return block(launch, "a launcher cannot repeat the kernel's template parameters");
      declaredAt = declaration.pattern->declaredAt;
    }
    if (spelling.position().front() < declaredAt) block(launch, "there is no place for a launcher before the launch");
    for (unsigned i = 0; i < call.getNumArgs(); ++i)
      if (call.getArg(i)->isDefaultArgument() && declaration.parameters.at(i).defaultArgument.empty())
        block(launch, "the launch uses a default argument that the kernel's first declaration lacks");
  }

  static bool shareLauncher(const Launch &one, const Launch &other) {
    if (!one.kernel || !other.kernel || one.site.spelling.isGeneric != other.site.spelling.isGeneric) return false;
    if (one.site.spelling.configurationCount != other.site.spelling.configurationCount) return false;
    const auto &pattern = one.kernel->declaration.pattern;
    const auto &otherPattern = other.kernel->declaration.pattern;
    return one.kernel == other.kernel ||
           (one.site.spelling.isGeneric && pattern && otherPattern && pattern->identity == otherPattern->identity);
  }

  /// One edit changes all the launches that a template or a macro makes of one text, so it has to suit them all.
  static void reconcile(const std::vector<Launch *> &group) {
    std::optional<std::string> obstacle;
    bool needsTwoSteps = false, needsOverloading = false;
    for (const Launch *launch : group) {
      needsTwoSteps |= launch->site.spelling.needsTwoSteps;
      needsOverloading |= launch->needsOverloading;
      if (launch->site.obstacle)
        obstacle = launch->site.obstacle->text;
      else if (!obstacle && !shareLauncher(*group.front(), *launch))
        obstacle = "the same text launches different kernels";
    }
    if (!obstacle && needsTwoSteps && needsOverloading)
      obstacle = "the launch needs its configuration evaluated first, and also default or deduced arguments";
    for (Launch *launch : group) {
      launch->site.spelling.needsTwoSteps = needsTwoSteps;
      if (obstacle) block(*launch, *obstacle);
    }
  }

  const KernelTable &kernels_;
  const clang::Preprocessor &preprocessor_;
  const Places &places_;
  const ParseErrors &errors_;
  std::vector<Launch> launches_;
  std::set<const KernelSource *> addressed_;
  std::optional<Location> attributeSetter_;
  bool launchesByPointer_ = false;
  /// By the offsets of their names.
  std::map<size_t, LaunchCall> calls_;
};

} // namespace

SiteTable findLaunchSites(const UserCode &code, const KernelTable &kernels, const clang::Preprocessor &preprocessor,
                          const Places &places, const ParseErrors &errors, std::vector<LaunchCall> &launchCalls) {
  SiteFinder finder(kernels, preprocessor, places, errors);
  for (const clang::FunctionDecl *function : code.functions) finder.scan(function->getBody(), function);
  for (const clang::VarDecl *global : code.globals) finder.scan(global->getInit(), nullptr);
  return finder.finish(launchCalls);
}

} // namespace warpsmith::frontend
