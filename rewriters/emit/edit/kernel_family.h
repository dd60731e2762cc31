// Generated kernels whose texts differ only in a few numbers are written once, as a template.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace warpsmith::rewrite {

struct KernelName {
  std::string identifier;
  /// The template's arguments, if it is one.
  std::vector<int> numbers;

  std::string spelled() const;
  /// The part of the kernel's symbol that tells it from the others.
  std::string mangled() const;
};

class KernelFamily {
public:
  struct Member {
    /// The kernel, printed under the family's name.
    std::string text;
    /// The values that it has fixed, by their parameters' names.
    std::map<std::string, int64_t> fixed;
  };

  KernelFamily(std::string identifier, std::string helperNamespace, Member first);

  const std::string &identifier() const { return identifier_; }
  /// Returns whether it has joined.
  bool admit(Member member);

  KernelName nameOf(size_t member) const;
  std::string definition(const std::set<std::string> &macros) const;

private:
  /// A number of each member, and the tokens at which they have it.
  struct Column {
    std::vector<int> numbers;
    std::vector<size_t> tokens;
  };

  std::string identifier_, helperNamespace_;
  std::vector<Member> members_;
  std::vector<Column> columns_;
};

} // namespace warpsmith::rewrite
