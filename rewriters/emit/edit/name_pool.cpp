#include "rewriters/emit/edit/name_pool.h"

#include <cctype>

namespace warpsmith::rewrite {

std::string NamePool::take(const std::string &wanted) {
  std::string name = wanted;
  for (int suffix = 2; !taken_.insert(name).second; ++suffix) name = wanted + "_" + std::to_string(suffix);
  return name;
}

std::map<std::string, std::string> NamePool::fillIn(std::string &text) {
  std::map<std::string, std::string> names;
  for (size_t at = text.find('$'); at != std::string::npos; at = text.find('$', at)) {
    size_t end = at + 1;
    while (end < text.size() && std::isalpha(static_cast<unsigned char>(text[end]))) ++end;
    const std::string word = text.substr(at + 1, end - at - 1);
    if (!names.contains(word)) names[word] = take(word);
    text.replace(at, end - at, names[word]);
  }
  return names;
}

} // namespace warpsmith::rewrite
