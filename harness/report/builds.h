// One report of runs on several PyTorch builds, for `bisect` and `matrix`.
#pragma once

#include <string>
#include <vector>

#include "harness/report/json_report.h"

namespace crosswire {

struct BuildReport {
  std::string name;
  Json report;
};

// The report of a build that could not be set up: each case is a `skip` that says why.
Json unusable_report(const std::vector<Case>& cases, const std::string& obstacle);

// Its own setting is that of the last build that could be used.
Json join_builds(const std::vector<BuildReport>& builds);

// The inverse.
std::vector<BuildReport> split_builds(const Json& joined);

}  // namespace crosswire
