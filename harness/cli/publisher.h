#pragma once

#include "harness/cli/options.h"
#include "harness/report/json_report.h"

namespace crosswire {

// Writes a report in every format that was asked for.
class Publisher {
 public:
  // Throws UsageError now, so that a run's results are not lost to a typo.
  Publisher(const char* command, const Options& options);

  // With what only the command knows: its name, its strictness and its baseline.
  Json complete(Json report) const;

  // For a report that is not the last, so streams are left out.
  void write_files(const Json& report) const;
  bool has_files() const;

  // Those, and what is appended or printed, and so must be given only once.
  void publish(const Json& report) const;

 private:
  void write(const Json& report, bool with_streams) const;

  const char* command_;
  const Options& options_;
  Json baseline_;
  std::string pause_token_;
};

}  // namespace crosswire
