#include "rewriters/core/log.h"

#include "support/text.h"

namespace warpsmith::rewrite {

void Log::note(Rewrite rewrite, const std::string &detail) {
  std::string &details = entries_.applied[rewrite];
  if (!detail.empty() && concat(" + ", details, " + ").find(concat(" + ", detail, " + ")) == std::string::npos)
    details += concat(details.empty() ? "" : " + ", detail);
}

void Log::amend(Rewrite rewrite, const std::string &words) {
  std::string &details = entries_.applied[rewrite];
  details += concat(details.empty() ? "" : " ", words);
}

void Log::decline(Rewrite rewrite, std::string reason, const Location &where) {
  entries_.declined.try_emplace(rewrite, Reason{std::move(reason), where.line != 0 ? where : kernel_});
}

} // namespace warpsmith::rewrite
