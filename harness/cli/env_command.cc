#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/cli/commands.h"
#include "harness/env/reference.h"
#include "harness/provision/eviction.h"
#include "harness/provision/folders.h"
#include "harness/provision/releases.h"
#include "harness/provision/store.h"
#include "harness/report/json_report.h"

namespace crosswire {
namespace {

std::string gigabytes(uintmax_t bytes) {
  return fmt::format("{:.2f} GB", static_cast<double>(bytes) / 1e9);
}

std::vector<fs::path> folders_of(const Stored& stored) {
  std::vector<fs::path> folders = stored.leftovers;
  for (const auto* more : {&stored.built, &stored.environments})
    folders.insert(folders.end(), more->begin(), more->end());
  return folders;
}

}  // namespace

int env_list_command(const Options& options) {
  if (!options.json.empty()) check_writable(options.json);
  Json releases = Json::array();
  uintmax_t total = 0;
  for (const Stored& stored : stored_releases()) {
    const uintmax_t bytes = bytes_in(folders_of(stored));
    total += bytes;
    std::string names;
    for (const fs::path& folder : stored.environments) names += "  " + folder.filename().string();
    if (names.empty()) names = "  no environment";
    if (!stored.leftovers.empty())
      names += fmt::format("  ({} incomplete)", stored.leftovers.size());
    fmt::print("{:<8}{:>9}{}\n", stored.release, gigabytes(bytes), printable(names));
    releases.push_back(
        {{"release", stored.release}, {"bytes", bytes}, {"environments", stored.environments}});
  }
  fmt::print("{} in {}, of at most {}\n", gigabytes(total), printable(cache_root().string()),
             gigabytes(cache_limit()));
  if (!options.json.empty())
    write_file(options.json, serialised({{"schema", kReportSchema}, {"releases", releases}}));
  return kExitAsExpected;
}

int env_prune_command(const Options& options) {
  const Fd lock = options.dry_run ? Fd() : seize_cache();
  const std::vector<Stored> all = stored_releases();
  std::set<std::string> named;
  for (const std::string& word : options.patterns) {
    const std::string release = std::ranges::count(word, '.') == 1 ? word + ".0" : word;
    if (std::ranges::count(all, release, &Stored::release) == 0) {
      throw UsageError(
          fmt::format("the cache has nothing for {}; `crosswire env list` shows what it has",
                      shell_quote(word)));
    }
    named.insert(release);
  }
  uintmax_t total = 0;
  for (const Stored& stored : all) {
    const bool whole = named.empty() ? options.all || stored.release != default_release()
                                     : named.contains(stored.release);
    const std::vector<fs::path> folders = whole ? folders_of(stored) : stored.leftovers;
    if (folders.empty()) continue;
    const uintmax_t bytes = bytes_in(folders);
    total += bytes;
    if (!options.dry_run) std::ranges::for_each(folders, remove_stored);
    fmt::print("{:<8}{:>9}{}\n", stored.release, gigabytes(bytes),
               whole ? "" : "  incomplete only");
  }
  fmt::print("{} {}\n", options.dry_run ? "would remove" : "removed", gigabytes(total));
  return kExitAsExpected;
}

// For Prefetch. The command that needs the build reports any failure.
int env_prepare_command(const Options& options) {
  try {
    prepare_environment(options.environment, options.count.value_or(kMinDevices),
                        neutral_variables());
    return kExitAsExpected;
  } catch (const std::runtime_error&) {
    return kExitNothingJudged;
  }
}

// For the package that pip installs, and internal.
int env_gpus_command(const Options& /*options*/) {
  fmt::print("{}", survey_machine().gpus.size());
  return kExitAsExpected;
}

int env_package_command(const Options& options) {
  hold_cache();
  const Variables plain = without_provider(callers_variables());
  fmt::print(
      "{}\n",
      ensure_python_package(inspect_python(options.environment.python, plain), plain).string());
  return kExitAsExpected;
}

}  // namespace crosswire
