#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/catalog/case.h"
#include "harness/env/environment.h"
#include "harness/run/runner.h"

namespace crosswire {

inline constexpr const char* kDefaultCaseFolder = "crosswire_cases";

struct HuntOptions {
  uint64_t seed = 0;
  size_t trials = 80;
  std::string tables;  // A glob for the entries of PyTorch's own, to be tried instead.
};

// Which builds `bisect` and `matrix` range over.
struct RangeOptions {
  std::string from;
  std::string to;
  std::vector<std::string> releases;
  std::string builds;  // A file that lists them.
};

struct BisectOptions {
  std::string signature;
  bool restart = false;
  bool step = false;
  bool find_fix = false;
  std::string overlay;
};

struct Options {
  EnvironmentChoice environment;
  std::optional<int> count;
  std::optional<int> nodes;
  std::vector<std::string> case_folders;
  std::vector<std::string> patterns;
  std::string json;
  std::string markdown;
  std::string junit;
  std::string html;
  bool github = false;
  std::string baseline;
  std::optional<std::string> rerun_failed;  // A report, or empty for this folder's last run.
  std::string shard;
  std::string keep;
  bool all = false;
  bool dry_run = false;
  std::string resource_file;
  std::string save;
  bool strict = false;
  bool no_skips = false;
  bool is_command = false;  // For `check`: a -- came before it.
  bool confirm = false;
  bool shift = false;
  RunSettings run;
  HuntOptions hunt;
  RangeOptions range;
  BisectOptions bisect;
  std::vector<std::string> command;
};

// The library's cases and the user's, narrowed by the patterns.
std::vector<Case> listed_cases(const Options& options);

// The same, but those from the field only if a pattern asks for them.
std::vector<Case> chosen_cases(const Options& options);

// The count that was asked for, or else the most that a case needs.
int devices_for(const std::vector<Case>& cases, const Options& options);

// Called before a run, so that its results are not lost to a typo.
void check_writable(const std::filesystem::path& file, std::string_view option = "--json");

// Lets a command import the reference, and finds it on the environment's PATH. Throws UsageError.
std::filesystem::path prepare_command(const std::string& name, Environment& environment);

// Says on standard error what `--devices auto` chose, and why.
void announce_choice(const Options& options, const Environment& environment);

}  // namespace crosswire
