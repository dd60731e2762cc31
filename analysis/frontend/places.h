// Finds the offsets in the source file at which generated declarations can stand.
#pragma once

#include "analysis/frontend/spelling.h"

#include <string_view>

namespace clang {
class ASTContext;
class Decl;
class SourceLocation;
} // namespace clang

namespace warpsmith::frontend {

class Places {
public:
  /// `text` is the file's own, and `skipped` is what either side leaves out of it. Both must outlive this.
  Places(const clang::ASTContext &context, std::string_view text, const std::vector<Span> &skipped);

  /// The first place at namespace scope, seen by both sides, where `declaration` is complete.
  size_t after(const clang::Decl &declaration) const;
  /// The start of the line after the directive at `place`, or after the #include that leads to it.
  size_t afterDirective(clang::SourceLocation place) const;
  /// Each before those inside it.
  std::vector<ScopeExtent> scopes() const;
  std::string_view text() const { return text_; }

private:
  size_t offsetOf(clang::SourceLocation place) const;
  size_t afterToken(size_t index) const;
  size_t afterLine(size_t offset) const;
  size_t tokenAt(size_t offset) const;
  size_t lineEndBetween(size_t begin, size_t end) const;
  bool isToken(size_t index, std::string_view word) const;
  size_t pastSkipped(size_t offset) const;
  void addScopes(const clang::Decl &parent, std::vector<ScopeExtent> &scopes) const;

  const clang::ASTContext &context_;
  std::string_view text_;
  const std::vector<Span> &skipped_;
  std::vector<Span> tokens_;
};

/// For a namespace or a linkage block with braces.
std::optional<Scope> scopeOf(const clang::Decl &declaration);

} // namespace warpsmith::frontend
