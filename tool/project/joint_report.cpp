#include "tool/project/joint_report.h"

#include "tool/report/html_report.h"
#include "tool/report/markup.h"

#include <nlohmann/json.hpp>

namespace warpsmith::tool {
namespace {

std::string jointPage(const std::vector<Part> &parts, const std::vector<FailedSource> &failures) {
  constexpr std::string_view kOpening = "<body>";
  std::string body;
  for (const auto &[source, reason] : failures)
    body += element("p", escaped(concat(source, " was not tuned: ", reason)));
  for (const Part &part : parts) {
    const std::string page = readFile(part.file("report.html"));
    const size_t start = page.find(kOpening) + kOpening.size();
    body += element("article", page.substr(start, page.rfind("</body>") - start));
  }
  return pageAround(body, "tune");
}

std::string jointJson(const std::vector<Part> &parts, const std::vector<FailedSource> &failures) {
  using Json = nlohmann::ordered_json;
  Json json = {{"version", 1}, {"sources", Json::array()}, {"failed", Json::array()}};
  for (const Part &part : parts) json["sources"].push_back(Json::parse(readFile(part.file("report.json"))));
  for (const auto &[source, reason] : failures) json["failed"].push_back({{"source", source}, {"reason", reason}});
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace

void writeJointReport(const std::filesystem::path &path, const std::vector<Part> &parts,
                      const std::vector<FailedSource> &failures) {
  writeFileAtomically(path, path.extension() == ".html" ? jointPage(parts, failures) : jointJson(parts, failures));
}

} // namespace warpsmith::tool
