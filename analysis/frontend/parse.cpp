#include "analysis/frontend/parse.h"

#include "analysis/facts/compile_time.h"
#include "analysis/frontend/declaration.h"
#include "analysis/frontend/find_premises.h"
#include "analysis/frontend/host/host.h"
#include "analysis/frontend/launch_sites.h"
#include "analysis/frontend/launch_spelling.h"
#include "analysis/frontend/lift/lift.h"
#include "analysis/frontend/location.h"
#include "analysis/frontend/macro_log.h"
#include "analysis/frontend/tokens.h"
#include "analysis/frontend/translation_unit.h"
#include "analysis/ir/fingerprint.h"
#include "analysis/ir/walk.h"
#include "support/files.h"
#include "support/text.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclFriend.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/GlobalDecl.h>
#include <clang/AST/Mangle.h>
#include <clang/Lex/Preprocessor.h>

#include "analysis/frontend/nvcc_flags.h"
#include "support/process.h"
#include <future>

namespace warpsmith::frontend {
namespace {

using llvm::dyn_cast;

class UserCodeCollector {
public:
  explicit UserCodeCollector(const clang::ASTContext &context) : sources_(context.getSourceManager()) {
    visit(*context.getTranslationUnitDecl());
  }

  UserCode code;

private:
  void visit(const clang::Decl &declaration) {
    if (sources_.isInSystemHeader(declaration.getLocation()) || !seen_.insert(&declaration).second) return;
    if (const auto *functions = dyn_cast<clang::FunctionTemplateDecl>(&declaration))
      for (const clang::FunctionDecl *instance : functions->specializations())
        if (const clang::FunctionDecl *definition = instance->getDefinition()) visit(*definition);
    if (const auto *classes = dyn_cast<clang::ClassTemplateDecl>(&declaration))
      for (const clang::Decl *instance : classes->specializations()) visit(*instance);
    if (const auto *befriended = dyn_cast<clang::FriendDecl>(&declaration); befriended && befriended->getFriendDecl())
      visit(*befriended->getFriendDecl());
    if (declaration.isTemplated()) return;

    if (const auto *function = dyn_cast<clang::FunctionDecl>(&declaration))
      if (function->doesThisDeclarationHaveABody()) code.functions.push_back(function);
    if (const auto *kernel = dyn_cast<clang::FunctionDecl>(&declaration))
      if (kernel->hasAttr<clang::CUDAGlobalAttr>() && kernel->isFirstDecl() && !kernel->isDefined())
        code.foreignKernels.push_back(kernel);
    if (const auto *variable = dyn_cast<clang::VarDecl>(&declaration); variable && variable->isFileVarDecl())
      code.globals.push_back(variable);
    // Functions hold their lambdas and local classes.
    if (const auto *parent = dyn_cast<clang::DeclContext>(&declaration))
      for (const clang::Decl *member : parent->decls()) visit(*member);
  }

  const clang::SourceManager &sources_;
  std::set<const clang::Decl *> seen_;
};

std::vector<const clang::FunctionDecl *> kernelsIn(const UserCode &code, const clang::SourceManager &sources) {
  std::vector<const clang::FunctionDecl *> kernels;
  for (const clang::FunctionDecl *function : code.functions)
    if (function->hasAttr<clang::CUDAGlobalAttr>() && function->getBody()) kernels.push_back(function);
  std::ranges::stable_sort(kernels, [&](const clang::FunctionDecl *one, const clang::FunctionDecl *other) {
    return sources.isBeforeInTranslationUnit(one->getBody()->getBeginLoc(), other->getBody()->getBeginLoc());
  });
  return kernels;
}

std::string symbolOf(const clang::FunctionDecl &kernel) {
  const std::unique_ptr<clang::MangleContext> mangler(kernel.getASTContext().createMangleContext());
  if (!mangler->shouldMangleDeclName(&kernel)) return kernel.getNameAsString();
  std::string symbol;
  llvm::raw_string_ostream stream(symbol);
  mangler->mangleName(clang::GlobalDecl(&kernel, clang::KernelReferenceKind::Kernel), stream);
  return symbol;
}

KernelSource readKernel(const clang::FunctionDecl &function, const TranslationUnit &device) {
  KernelSource kernel;
  kernel.name = function.getNameAsString();
  kernel.displayName = displayNameOf(function);
  kernel.symbol = symbolOf(function);
  kernel.location = locationOf(function.getLocation(), device.context().getSourceManager());
  if (const Reason *own = device.errors().in(function))
    kernel.lifted = Reason{"Clang cannot parse it: " + own->text, own->location};
  else if (const std::optional<Reason> error = device.errors().affecting(function))
    kernel.lifted = Reason{"it uses something that Clang cannot parse: " + error->text,
                           error->location.line > 0 ? error->location : kernel.location};
  else
    kernel.lifted = liftKernel(function, device.context());
  if (const ir::Kernel *lifted = kernel.ir()) {
    kernel.premises = premisesOfKernel(function, device);
    kernel.premises.dependsOnTarget |= lifted->dependsOnTarget;
  }
  kernel.obstacle = Reason{"only the device side defines the kernel", kernel.location};
  return kernel;
}

/// The helpers that were inlined into a kernel may use globals that are declared after it.
size_t afterGlobalsOf(const KernelSource &kernel, const UserCode &code, const Places &places) {
  const auto *lifted = std::get_if<ir::Kernel>(&kernel.lifted);
  if (!lifted) return 0;
  std::set<std::string> names;
  for (const ir::Var &variable : ir::mentionedIn(lifted->body))
    if (variable->storage == ir::Storage::Device || variable->storage == ir::Storage::Constant)
      names.merge(identifiersIn(variable->source));
  size_t place = 0;
  for (const clang::VarDecl *global : code.globals)
    if (names.contains(global->getNameAsString())) place = std::max(place, places.after(*global));
  return place;
}

void addForeignKernels(const UserCode &code, const Places &places, SourceFile &source, KernelTable &table) {
  // The table points into it.
  source.foreignKernels.reserve(code.foreignKernels.size());
  for (const clang::FunctionDecl *function : code.foreignKernels) {
    const auto described = describeDeclaration(*function, places);
    const auto *declaration = std::get_if<KernelDeclaration>(&described);
    if (!declaration || !declaration->isExternal) continue;
    const Location location = locationOf(function->getLocation(), function->getASTContext().getSourceManager());
    table[function] =
        &source.foreignKernels.emplace_back(KernelSource{.name = function->getNameAsString(),
                                                         .displayName = displayNameOf(*function),
                                                         .symbol = symbolOf(*function),
                                                         .location = location,
                                                         .lifted = Reason{"another file defines the kernel", location},
                                                         .declaration = *declaration});
  }
}

/// A file as it was parsed, and what a second parse with copies of headers needs to know.
struct Reading {
  SourceFile source;
  std::vector<Inclusion> inclusions;
  std::set<std::filesystem::path> launchingHeaders;

  void noteHeaderLaunches(const KernelSource &kernel) {
    for (const LaunchSite &site : kernel.sites)
      if (site.isInHeader) launchingHeaders.insert(site.location.file);
  }

  std::set<std::filesystem::path> headers() const {
    std::set<std::filesystem::path> all = source.copies.headers;
    for (const Inclusion &inclusion : inclusions) all.insert(std::filesystem::weakly_canonical(inclusion.header));
    return all;
  }
};

/// Adds what the host side knows: how the kernels are declared, and where they are launched.
void readHostSide(const TranslationUnit &host, const std::vector<Span> &skipped, Reading &reading) {
  SourceFile &source = reading.source;
  reading.inclusions = host.inclusions();
  source.includesOwnHeaders = !reading.inclusions.empty() || !source.copies.headers.empty();
  for (const Inclusion &inclusion : reading.inclusions)
    if (sameFile(inclusion.includer, source.path) &&
        !llvm::StringRef("\">").contains(source.text.at(inclusion.directive.end - 1)))
      source.computedInclusions.push_back(inclusion);
  const UserCode code = UserCodeCollector(host.context()).code;
  const Places places(host.context(), source.text, skipped);
  KernelTable table;
  for (const clang::FunctionDecl *function : kernelsIn(code, host.context().getSourceManager())) {
    const auto kernel = std::ranges::find(source.kernels, symbolOf(*function), &KernelSource::symbol);
    if (kernel == source.kernels.end()) continue;
    table[function->getCanonicalDecl()] = &*kernel;
    auto described = describeDeclaration(*function, places);
    if (const Reason *obstacle = std::get_if<Reason>(&described)) {
      kernel->obstacle = *obstacle;
      continue;
    }
    kernel->obstacle.reset();
    kernel->declaration = std::get<KernelDeclaration>(std::move(described));
    kernel->declaration.definedAt = std::max(kernel->declaration.definedAt, afterGlobalsOf(*kernel, code, places));
  }
  addForeignKernels(code, places, source, table);
  SiteTable sites = findLaunchSites(code, table, host.preprocessor(), places, host.errors(), source.launchCalls);
  for (const auto &[launch, site] : sites)
    if (!site.first->sites[site.second].obstacle) addPremisesOfLaunch(*launch, host, site.first->premises);
  for (const KernelSource &kernel : source.kernels)
    if (!kernel.obstacle && std::holds_alternative<ir::Kernel>(kernel.lifted)) reading.noteHeaderLaunches(kernel);
  for (KernelSource &foreign : source.foreignKernels) {
    reading.noteHeaderLaunches(foreign);
    for (LaunchSite &site : foreign.sites)
      if (site.isInHeader || site.isAddress)
        site.obstacle = Reason{site.isAddress ? "it is launched by its address" : kLaunchIsInHeader, site.location};
    std::erase_if(sites, [&](const auto &entry) { return entry.second.first == &foreign; });
  }
  std::erase_if(source.foreignKernels, [](const KernelSource &kernel) {
    return std::ranges::all_of(kernel.sites, [](const LaunchSite &site) { return site.obstacle.has_value(); });
  });
  if (!host.errors().mayHideHostCode()) source.host = readHostProgram(host, code, sites, source, places, skipped);
  source.scopes = places.scopes();
}

void addNames(const TranslationUnit &unit, SourceFile &source) {
  for (const auto &entry : unit.preprocessor().getIdentifierTable()) {
    source.identifiers.insert(entry.getKey().str());
    if (entry.getValue()->hadMacroDefinition()) source.macros.insert(entry.getKey().str());
    for (const clang::MacroDirective *step = unit.preprocessor().getLocalMacroDirectiveHistory(entry.getValue()); step;
         step = step->getPrevious())
      if (const auto *defined = dyn_cast<clang::DefMacroDirective>(step);
          defined && !entry.getKey().starts_with("__") &&
          !unit.macroLog().isInPlatform(defined->getInfo()->getDefinitionLoc()))
        source.usersMacros.insert(entry.getKey().str());
  }
}

std::vector<KernelSource> readKernels(const TranslationUnit &device) {
  const UserCode code = UserCodeCollector(device.context()).code;
  std::vector<KernelSource> kernels;
  for (const clang::FunctionDecl *kernel : kernelsIn(code, device.context().getSourceManager()))
    kernels.push_back(readKernel(*kernel, device));
  return kernels;
}

/// One generated kernel serves every architecture of a build, so the original must be the same for all of them.
void declineWhatDiffers(SourceFile &source, const Toolchain &toolchain, const Target &target) {
  std::map<std::string, std::string> fingerprints;
  try {
    const TranslationUnit device(source.path, source.text, toolchain, &target);
    for (const KernelSource &kernel : readKernels(device))
      if (const auto *lifted = std::get_if<ir::Kernel>(&kernel.lifted))
        fingerprints[kernel.symbol] = ir::fingerprintOf(*lifted);
  } catch (const Error &) {
    fingerprints.clear();
  }
  for (KernelSource &kernel : source.kernels)
    if (const auto *lifted = std::get_if<ir::Kernel>(&kernel.lifted);
        lifted && fingerprints[kernel.symbol] != ir::fingerprintOf(*lifted))
      kernel.lifted = Reason{"its code is different for " + target.architecture() + ", which these flags build for too",
                             kernel.location};
}

/// Whether an error is the user's or only Clang's is for nvcc to say.
void requireValid(const TranslationUnit &unit, const std::filesystem::path &path, const Toolchain &toolchain) {
  const std::optional<Reason> &error = unit.errors().firstOfUsers();
  if (!error) return;
  const TemporaryFolder folder;
  std::vector<std::string> words{
      toolchain.nvcc.path, "-cuda", "-x", "cu", std::filesystem::absolute(path), "-o", folder.path() / "checked.ii"};
  llvm::append_range(words, toolchain.compileFlags);
  if (!run({words, withoutAmbientFlags()}).succeeded()) throw Error(error->text, error->location);
}

void noteArithmetic(KernelSource &kernel, const Arithmetic &arithmetic) {
  auto *lifted = std::get_if<ir::Kernel>(&kernel.lifted);
  if (!lifted) return;
  lifted->dividesExactly = arithmetic.roundsQuotients && !arithmetic.flushesDenormals;
  if (const std::optional<Reason> doubt = facts::markRunTimeOperands(lifted->body, arithmetic.approximates()))
    kernel.unpinnable = whyBitsAreLost(*doubt);
}

Reading read(SourceFile unread, const Toolchain &toolchain) {
  Reading reading{std::move(unread)};
  SourceFile &source = reading.source;
  const std::filesystem::path &path = source.path;
  source.identifiers = identifiersIn(source.text); // Also those that conditional directives leave out.

  // The two sides see the same code unless the user's files ask which side reads them, or device code is relocatable:
  // Clang's device side then takes a launch in any lambda for one from the device.
  std::future<std::unique_ptr<TranslationUnit>> hostParse;
  const auto startHostParse = [&] {
    if (hostParse.valid()) return;
    hostParse = std::async(std::launch::async,
                           [&] { return std::make_unique<TranslationUnit>(path, source.text, toolchain, nullptr); });
  };
  if (toolchain.isRelocatable) startHostParse();
  const TranslationUnit device(path, source.text, toolchain, &toolchain.targets.front(), startHostParse);
  if (device.macroLog().userCodeDependsOnSide()) startHostParse();

  requireValid(device, path, toolchain);
  source.kernels = readKernels(device);
  for (KernelSource &kernel : source.kernels) noteArithmetic(kernel, toolchain.arithmetic);
  source.arithmetic = toolchain.arithmetic;
  source.nvccVersion = toolchain.nvcc.version;
  for (const IncludeFolder &folder : toolchain.host.folders) source.includeFolders.push_back(folder.path);
  source.architectures = {toolchain.targets.front().virtualName};
  for (const Target &other : toolchain.targets)
    if (source.architectures.insert(other.virtualName).second &&
        llvm::any_of(source.kernels, [](const KernelSource &kernel) { return kernel.premises.dependsOnTarget; }))
      declineWhatDiffers(source, toolchain, other);
  addNames(device, source);

  const std::unique_ptr<TranslationUnit> host = hostParse.valid() ? hostParse.get() : nullptr;
  std::vector<Span> skipped = device.skipped();
  if (host) {
    skipped.insert(skipped.end(), host->skipped().begin(), host->skipped().end());
    addNames(*host, source);
    if (!device.errors().firstOfUsers()) requireValid(*host, path, toolchain);
  }
  readHostSide(host ? *host : device, skipped, reading);
  return reading;
}

} // namespace

void requireBytewiseEncoding(std::string_view text, const std::filesystem::path &path) {
  using namespace std::string_view_literals;
  const bool isWidest = text.starts_with("\xFF\xFE\0\0"sv) || text.starts_with("\0\0\xFE\xFF"sv);
  // With no mark, the zeros beside the first characters show it.
  const bool isWide = text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
                      (text.size() >= 4 && ((text[0] == 0 && text[2] == 0) || (text[1] == 0 && text[3] == 0)));
  if (isWidest || isWide)
    throw Error(
        concat("the file is encoded as ", isWidest ? "UTF-32" : "UTF-16", ", which nvcc cannot read; save it as UTF-8"),
        {path.string()});
}

SourceFile parseSource(const std::filesystem::path &path, const Toolchain &toolchain, Headers headers) {
  const std::string text = readFile(path);
  Reading plain = read({path, headers, text, text}, toolchain);
  if (headers == Headers::MayChange || plain.launchingHeaders.empty()) return std::move(plain.source);
  const std::optional<TextWithCopies> copied = copyHeaders(path, text, plain.inclusions, plain.launchingHeaders);
  if (!copied) return std::move(plain.source);
  try {
    Reading whole = read({path, headers, text, copied->text, copied->copies}, toolchain);
    // A copy's own includes may lead elsewhere from the source's folder.
    return std::move(whole.headers() == plain.headers() ? whole.source : plain.source);
  } catch (const Error &) {
    return std::move(plain.source);
  }
}

} // namespace warpsmith::frontend
