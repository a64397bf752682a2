// Each command returns its exit code, or throws UsageError or Unusable.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/catalog/case.h"
#include "harness/env/environment.h"
#include "harness/run/runner.h"

namespace crosswire {

struct Options {
  EnvironmentChoice environment;
  std::optional<int> count;
  std::vector<std::string> case_folders;
  std::vector<std::string> patterns;
  std::string json;
  bool strict = false;
  RunSettings run;
  std::vector<std::string> command;
};

int run_command(const Options& options);
int list_command(const Options& options);
int doctor_command(const Options& options);
int exec_command(const Options& options);

// The library's cases and the user's, narrowed by the patterns.
std::vector<Case> chosen_cases(const Options& options);

}  // namespace crosswire
