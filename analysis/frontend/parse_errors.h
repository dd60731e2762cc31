// What the errors that no repair removes can have done to the AST. Clang goes on after each, with the statement or the
// declaration left out or changed, so only code that has nothing to do with those can be trusted.
#pragma once

#include "support/error.h"

#include <map>
#include <optional>
#include <string>

namespace clang {
class Diagnostic;
class FunctionDecl;
} // namespace clang

namespace warpsmith::frontend {

class ParseErrors {
public:
  /// `function` is the one whose body was being read, if any.
  void add(const Reason &error, const clang::Diagnostic &diagnostic, const clang::FunctionDecl *function);

  /// The first that is not in a system header.
  const std::optional<Reason> &firstOfUsers() const { return firstOfUsers_; }
  /// The error in its body, or in that of its template.
  const Reason *in(const clang::FunctionDecl &function) const;
  /// An error in the function or in anything that it uses, however indirectly.
  std::optional<Reason> affecting(const clang::FunctionDecl &function) const;
  /// Whether statements or declarations of the user's host code may be missing.
  bool mayHideHostCode() const { return mayHideHostCode_; }

  const Reason *about(const std::string &name) const;

private:
  std::optional<Reason> firstOfUsers_;
  bool mayHideHostCode_ = false;
  std::map<const clang::FunctionDecl *, Reason> inFunctions_;
  /// For errors in declarations: by the names there, any of which may now mean another overload or specialization.
  std::map<std::string, Reason> byName_;
};

} // namespace warpsmith::frontend
