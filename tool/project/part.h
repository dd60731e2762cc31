// The tuning of one source, as a process of its own that talks to `tune` through a folder.
#pragma once

#include "runtime/capture/manifest.h"
#include "tool/project/build_records.h"
#include "tool/session/session.h"

namespace warpsmith::tool {

class Part {
public:
  explicit Part(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Sets the job, with `options` for `optimize` and a digest of the launches. Returns false if the last run did just
  /// that job on the files as they are, and otherwise forgets its result.
  bool assign(const BuildRecord &record, const std::vector<std::string> &options, const std::string &launches,
              const std::filesystem::path &plan) const;

  /// In the part's own process: the command line of its `optimize`, and then the run itself.
  std::vector<std::string> enter() const;
  void run(Options options, const Services &services) const;

  bool hasSucceeded() const { return exists(file("summary.txt")); }
  /// The files that it was made from.
  std::vector<std::filesystem::path> inputs() const;
  const std::filesystem::path &folder() const { return folder_; }
  /// Among them are summary.txt, plan.json, report.json and report.html, or else perhaps failure.txt.
  std::filesystem::path file(const char *name) const { return folder_ / name; }

private:
  std::filesystem::path folder_;
};

/// Puts what one plan has for the source into another.
void copyEntries(const std::filesystem::path &source, const std::filesystem::path &from,
                 const std::filesystem::path &to);

} // namespace warpsmith::tool
