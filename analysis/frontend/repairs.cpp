#include "analysis/frontend/repairs.h"

#include "analysis/frontend/tokens.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/SemaCUDA.h>
#include <llvm/ADT/StringSwitch.h>

namespace warpsmith::frontend {
namespace {

Repairs::Spot spotOf(clang::SourceLocation place, const clang::SourceManager &sources) {
  return {sources.getFilename(place).str(), sources.getFileOffset(place)};
}

std::string wordAt(clang::SourceLocation place, const clang::SourceManager &sources) {
  const auto [file, offset] = sources.getDecomposedSpellingLoc(place);
  const llvm::StringRef text = sources.getBufferData(file).substr(offset);
  return text.ltrim('~').take_while([](char letter) { return llvm::isAlnum(letter) || letter == '_'; }).str();
}

/// Puts the words in the token's place.
void replaceToken(clang::Token &token, llvm::ArrayRef<const char *> words, bool keepsIt,
                  clang::Preprocessor &preprocessor) {
  std::vector<clang::Token> tokens;
  for (const llvm::StringRef word : words) {
    clang::Token &made = tokens.emplace_back(token);
    const clang::tok::TokenKind mark = llvm::StringSwitch<clang::tok::TokenKind>(word)
                                           .Case(",", clang::tok::comma)
                                           .Case("(", clang::tok::l_paren)
                                           .Case(")", clang::tok::r_paren)
                                           .Default(clang::tok::unknown);
    made.setIdentifierInfo(mark == clang::tok::unknown ? preprocessor.getIdentifierInfo(word) : nullptr);
    made.setKind(mark == clang::tok::unknown ? made.getIdentifierInfo()->getTokenID() : mark);
  }
  if (keepsIt) tokens.push_back(token);
  token = tokens.front();
  if (tokens.size() == 1) return;
  auto rest =
      std::make_unique<clang::Token[]>(tokens.size() - 1); // NOLINT(modernize-avoid-c-arrays): Clang's interface.
  std::copy(tokens.begin() + 1, tokens.end(), rest.get());
  preprocessor.EnterTokenStream(std::move(rest), tokens.size() - 1, /*DisableMacroExpansion=*/true,
                                /*IsReinject=*/true);
}

class DeclarationSurvey : public clang::ConstDynamicRecursiveASTVisitor {
public:
  explicit DeclarationSurvey(const clang::SourceManager &sources) : sources_(sources) {}

  std::set<std::string> memberTemplates, splitFunctions;
  /// And whether they are for the host too.
  std::map<std::string, bool> deviceTemplates;

  bool TraverseStmt(const clang::Stmt *) override { return true; }

  bool TraverseDecl(const clang::Decl *declaration) override {
    const bool isUsers = declaration && (llvm::isa<clang::TranslationUnitDecl>(declaration) ||
                                         !sources_.isInSystemHeader(declaration->getLocation()));
    return !isUsers || clang::ConstDynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

  bool VisitFunctionDecl(const clang::FunctionDecl *function) override {
    if (function->getDescribedFunctionTemplate() && function->isCXXClassMember())
      memberTemplates.insert(function->getNameAsString());
    if (function->getDescribedFunctionTemplate() && function->hasAttr<clang::CUDADeviceAttr>()) {
      const auto *host = function->getAttr<clang::CUDAHostAttr>();
      deviceTemplates[function->getNameAsString()] = host && !host->isImplicit();
    }
    // A declaration whose definition Clang took for an overload of it.
    if (function->isDefined() || function->hasAttr<clang::CUDAGlobalAttr>()) return true;
    for (const clang::NamedDecl *other :
         function->getDeclContext()->getRedeclContext()->lookup(function->getDeclName()))
      if (const clang::FunctionDecl *twin = other->getAsFunction();
          twin && twin->isDefined() && !sources_.isInSystemHeader(twin->getLocation()) &&
          clang::ASTContext::hasSameType(twin->getType(), function->getType()) &&
          !function->isFunctionTemplateSpecialization())
        splitFunctions.insert(wordAt(function->getLocation(), sources_));
    return true;
  }

private:
  const clang::SourceManager &sources_;
};

} // namespace

// A function is declared while the token after its declarator is being looked at.
void Repairer::forceBothSides(const clang::Token &token, clang::Sema &sema) {
  if (forcing_ == Forcing::ForOneMoreToken) {
    sema.CUDA().PopForceHostDevice();
    forcing_ = Forcing::No;
  }
  if (forcing_ == Forcing::UntilBody && token.isOneOf(clang::tok::l_brace, clang::tok::semi))
    forcing_ = Forcing::ForOneMoreToken;
  const clang::IdentifierInfo *name =
      token.isOneOf(clang::tok::identifier, clang::tok::kw_operator) ? token.getIdentifierInfo() : nullptr;
  if (forcing_ == Forcing::No && name && known_.onBothSides.contains(name->getName().str()) &&
      !sema.getSourceManager().isInSystemHeader(token.getLocation())) {
    sema.CUDA().PushForceHostDevice();
    forcing_ = Forcing::UntilBody;
  }
}

void Repairer::watch(clang::Token &token, clang::Sema &sema) {
  if (!known_.onBothSides.empty()) forceBothSides(token, sema);
  if (!token.is(clang::tok::identifier)) return;
  const clang::SourceManager &sources = sema.getSourceManager();
  if (token.getIdentifierInfo()->isStr("shared") && token.getLocation().isMacroID()) {
    const Repairs::Spot &spot =
        sharedTokens_.emplace_back(spotOf(sources.getExpansionLoc(token.getLocation()), sources));
    if (known_.sharedObjects.contains(spot))
      replaceToken(token, {"nodebug"}, false, sema.getPreprocessor());
    else if (known_.externShared.contains(spot))
      replaceToken(token, {"device", ",", "nodebug"}, false, sema.getPreprocessor());
  } else if (!known_.templateNames.empty() &&
             known_.templateNames.contains(spotOf(sources.getSpellingLoc(token.getLocation()), sources))) {
    replaceToken(token, {"template"}, true, sema.getPreprocessor());
  } else if (!known_.specializations.empty()) {
    const auto found = known_.specializations.find(spotOf(sources.getSpellingLoc(token.getLocation()), sources));
    if (found != known_.specializations.end())
      replaceToken(token, {"__attribute__", "(", "(", "device", ",", found->second ? "host" : "device", ")", ")"}, true,
                   sema.getPreprocessor());
  }
}

void Repairer::noteDiagnostic(const clang::Diagnostic &diagnostic, bool isError) {
  namespace diag = clang::diag;
  if (!diagnostic.hasSourceManager() || diagnostic.getLocation().isInvalid()) return;
  const clang::SourceManager &sources = diagnostic.getSourceManager();
  const clang::SourceLocation place = diagnostic.getLocation();
  if (sources.isInSystemHeader(sources.getSpellingLoc(place)) && sources.isInSystemHeader(place)) return;
  const unsigned id = diagnostic.getID();
  if (llvm::is_contained<std::initializer_list<unsigned>>({diag::err_cuda_ovl_target, diag::err_ref_bad_target,
                                                           diag::note_ovl_candidate_bad_target,
                                                           diag::err_member_decl_does_not_match},
                                                          id))
    found_.onBothSides.insert(wordAt(place, sources));
  if (!isError) return;
  if (id == diag::err_function_template_spec_no_match)
    unmatched_.emplace_back(spotOf(sources.getSpellingLoc(place), sources), wordAt(place, sources));
  if (id == diag::err_shared_var_init || id == diag::err_cuda_extern_shared) {
    const Repairs::Spot variable = spotOf(sources.getExpansionLoc(place), sources);
    const Repairs::Spot *nearest = nullptr;
    for (const Repairs::Spot &spot : sharedTokens_)
      if (spot.first == variable.first && spot <= variable && (!nearest || *nearest < spot)) nearest = &spot;
    if (nearest) (id == diag::err_shared_var_init ? found_.sharedObjects : found_.externShared).insert(*nearest);
    return;
  }
  const auto [file, offset] = sources.getDecomposedSpellingLoc(place);
  const llvm::StringRef text = sources.getBufferData(file);
  const size_t start = text.rfind('\n', offset) + 1;
  const llvm::StringRef line = text.slice(start, text.find('\n', offset));
  for (const Span &word : tokensOf(line)) {
    const llvm::StringRef before = line.take_front(word.begin).rtrim();
    if ((before.ends_with(".") || before.ends_with("->") || before.ends_with("::")) &&
        line.drop_front(word.end).ltrim().starts_with("<"))
      suspects_.push_back({{spotOf(sources.getSpellingLoc(place), sources).first, start + word.begin},
                           line.slice(word.begin, word.end).str()});
  }
}

Repairs Repairer::finish(const clang::ASTContext &context) {
  DeclarationSurvey survey(context.getSourceManager());
  survey.TraverseDecl(context.getTranslationUnitDecl());
  found_.onBothSides.merge(survey.splitFunctions);
  for (const auto &[spot, name] : suspects_)
    if (survey.memberTemplates.contains(name)) found_.templateNames.insert(spot);
  for (const auto &[spot, name] : unmatched_)
    if (survey.deviceTemplates.contains(name)) found_.specializations[spot] = survey.deviceTemplates.at(name);
  return found_;
}

} // namespace warpsmith::frontend
