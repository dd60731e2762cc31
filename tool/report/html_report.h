// The report as one page that needs no other file and runs no script.
#pragma once

#include "tool/report/report.h"

namespace warpsmith::tool {

std::string toHtml(const Report &report);

/// `body` is markup, and `title` is text.
std::string pageAround(const std::string &body, const std::string &title);

} // namespace warpsmith::tool
