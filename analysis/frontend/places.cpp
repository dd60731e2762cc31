#include "analysis/frontend/places.h"

#include "analysis/frontend/tokens.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>
#include <clang/Basic/SourceManager.h>

#include <algorithm>

namespace warpsmith::frontend {
namespace {

constexpr size_t kNone = std::string_view::npos;

/// The declaration at namespace scope that holds this one.
const clang::Decl &outermost(const clang::Decl &declaration) {
  const auto *parent = llvm::cast<clang::Decl>(declaration.getLexicalDeclContext());
  return llvm::isa<clang::TranslationUnitDecl>(parent) || scopeOf(*parent) ? declaration : outermost(*parent);
}

bool endsWithBody(const clang::Decl &declaration) {
  if (const auto *linkage = llvm::dyn_cast<clang::LinkageSpecDecl>(&declaration))
    return !linkage->decls_empty() && endsWithBody(**linkage->decls_begin());
  const clang::FunctionDecl *function = declaration.getAsFunction();
  return function && function->doesThisDeclarationHaveABody();
}

} // namespace

std::optional<Scope> scopeOf(const clang::Decl &declaration) {
  if (const auto *space = llvm::dyn_cast<clang::NamespaceDecl>(&declaration)) {
    const std::string name = space->getName().str();
    return Scope{(space->isInline() ? "inline namespace" : "namespace") + (name.empty() ? "" : " " + name), name};
  }
  const auto *linkage = llvm::dyn_cast<clang::LinkageSpecDecl>(&declaration);
  if (!linkage || !linkage->hasBraces()) return std::nullopt;
  return Scope{linkage->getLanguage() == clang::LinkageSpecLanguageIDs::C ? "extern \"C\"" : "extern \"C++\"", ""};
}

Places::Places(const clang::ASTContext &context, std::string_view text, const std::vector<Span> &skipped)
    : context_(context), text_(text), skipped_(skipped), tokens_(tokensOf(text)) {}

/// For a place in a header, that of the #include. kNone for what comes before the file.
size_t Places::offsetOf(clang::SourceLocation place) const {
  const clang::SourceManager &sources = context_.getSourceManager();
  place = sources.getExpansionLoc(place);
  while (place.isValid() && !sources.isWrittenInMainFile(place))
    place = sources.getExpansionLoc(sources.getIncludeLoc(sources.getFileID(place)));
  return place.isValid() ? sources.getFileOffset(place) : kNone;
}

size_t Places::tokenAt(size_t offset) const {
  return std::ranges::upper_bound(tokens_, offset, {}, &Span::end) - tokens_.begin();
}

bool Places::isToken(size_t index, std::string_view word) const {
  return index < tokens_.size() &&
         text_.substr(tokens_[index].begin, tokens_[index].end - tokens_[index].begin) == word;
}

/// The start of the first new line between two tokens; comments and backslashes continue a line.
size_t Places::lineEndBetween(size_t begin, size_t end) const {
  bool inLineComment = false;
  for (size_t at = begin; at < end; ++at) {
    const std::string_view rest = text_.substr(at);
    if (rest.starts_with("\\\n") || rest.starts_with("\\\r\n"))
      at = text_.find('\n', at);
    else if (rest.starts_with('\n'))
      return at + 1;
    else if (rest.starts_with("//"))
      inLineComment = true;
    else if (rest.starts_with("/*") && !inLineComment)
      at = std::min(text_.find("*/", at + 2), end) + 1;
  }
  return kNone;
}

/// The next line's start, or the token's end if other code follows on its line.
size_t Places::afterToken(size_t index) const {
  if (index + 1 >= tokens_.size()) return std::min(lineEndBetween(tokens_.back().end, text_.size()), text_.size());
  const size_t lineEnd = lineEndBetween(tokens_[index].end, tokens_[index + 1].begin);
  return lineEnd == kNone ? tokens_[index].end : lineEnd;
}

size_t Places::afterLine(size_t offset) const {
  size_t index = tokenAt(offset);
  while (index + 1 < tokens_.size() && afterToken(index) == tokens_[index].end) ++index;
  return afterToken(index);
}

size_t Places::pastSkipped(size_t offset) const {
  for (const Span &span : skipped_)
    if (span.begin < offset && offset < span.end) return pastSkipped(afterLine(span.end - 1));
  return offset;
}

size_t Places::afterDirective(clang::SourceLocation place) const {
  const size_t offset = offsetOf(place);
  if (offset != kNone) return afterLine(offset);
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  return text_.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
}

size_t Places::after(const clang::Decl &declaration) const {
  const clang::SourceManager &sources = context_.getSourceManager();
  const clang::Decl &outer = outermost(declaration);
  const clang::SourceLocation end = sources.getExpansionRange(outer.getEndLoc()).getEnd();
  if (end.isInvalid() || !sources.isWrittenInMainFile(end)) return pastSkipped(afterDirective(end));

  // Clang's range stops short of the semicolon, and of further declarators. A macro may or may not supply those.
  size_t last = tokenAt(sources.getFileOffset(end));
  const bool mayBeComplete = endsWithBody(outer) || (outer.getBeginLoc().isMacroID() &&
                                                     outer.getLocation().isMacroID() && outer.getEndLoc().isMacroID());
  if (mayBeComplete) return pastSkipped(afterToken(isToken(last + 1, ";") ? last + 1 : last));
  for (int depth = 0; last + 1 < tokens_.size() && !(depth == 0 && isToken(last, ";"));) {
    ++last;
    depth += static_cast<int>(isToken(last, "{")) - static_cast<int>(isToken(last, "}"));
  }
  return pastSkipped(afterToken(last));
}

void Places::addScopes(const clang::Decl &parent, std::vector<ScopeExtent> &scopes) const {
  const clang::SourceManager &sources = context_.getSourceManager();
  for (const clang::Decl *declaration : llvm::cast<clang::DeclContext>(parent).decls()) {
    const std::optional<Scope> scope = scopeOf(*declaration);
    if (!scope) continue;
    Span span{offsetOf(declaration->getBeginLoc()), offsetOf(declaration->getEndLoc())};
    if (span.begin >= span.end) continue;
    if (!sources.isWrittenInMainFile(sources.getExpansionLoc(declaration->getBeginLoc())))
      span.begin = text_.rfind('#', span.begin);
    scopes.push_back({*scope, span});
    addScopes(*declaration, scopes);
  }
}

std::vector<ScopeExtent> Places::scopes() const {
  std::vector<ScopeExtent> scopes;
  addScopes(*context_.getTranslationUnitDecl(), scopes);
  return scopes;
}

} // namespace warpsmith::frontend
