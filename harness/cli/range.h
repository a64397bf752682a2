// The PyTorch builds that `bisect` and `matrix` range over.
#pragma once

#include <string>
#include <vector>

#include "harness/cli/options.h"
#include "harness/provision/releases.h"

namespace crosswire {

struct Build {
  std::string name;
  Options options;  // The command's, with this build chosen.
  Cost cost = Cost::kCached;
};

// The oldest first. Throws UsageError or Unusable.
std::vector<Build> builds_in_range(const Options& options, int devices);

// Nothing if it cannot be set up, and then `obstacle` says why.
std::optional<Environment> prepare_build(const Build& build, const std::vector<Case>& cases,
                                         int devices, std::string& obstacle);

}  // namespace crosswire
