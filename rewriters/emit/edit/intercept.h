// The edits by which an object that holds work learns that it has to give it up.
#pragma once

#include "rewriters/emit/edit/text_edits.h"

namespace warpsmith::rewrite {

/// `flush` is the statement that gives the work up. `passed` names the method that does so after an error; it takes the
/// status and then `more`.
std::vector<Replacement> intercept(const std::string &text, const frontend::Interception &interception,
                                   const std::string &flush, const std::string &passed, const std::string &more = "");

} // namespace warpsmith::rewrite
