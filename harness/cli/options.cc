#include "harness/cli/options.h"

#include <fmt/format.h>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/catalog/catalog.h"
#include "harness/provision/folders.h"

namespace crosswire {

std::vector<Case> chosen_cases(const Options& options) {
  std::vector<std::filesystem::path> folders = {source_root() / "cases"};
  folders.insert(folders.end(), options.case_folders.begin(), options.case_folders.end());
  return select_cases(find_cases(folders), options.patterns);
}

int devices_for(const std::vector<Case>& cases, const Options& options) {
  int needed = kMinDevices;
  for (const Case& one : cases) needed = std::max(needed, one.header.devices);
  return options.count.value_or(needed);
}

void check_writable(const fs::path& file, std::string_view option) {
  const fs::path folder = fs::absolute(file).parent_path();
  std::error_code error;
  if (fs::is_directory(file, error)) {
    throw UsageError(fmt::format("{} {}: that is a folder; name a file", option, file.string()));
  }
  fs::create_directories(folder, error);
  const fs::path target = fs::is_other(file, error) ? file : folder;
  if (!file.string().starts_with("/dev/") && access(target.c_str(), W_OK) != 0) {
    throw UsageError(
        fmt::format("{} {}: cannot write in {}", option, file.string(), folder.string()));
  }
}

void announce_choice(const Options& options, const Environment& environment) {
  if (options.environment.provider != "auto") return;
  fmt::print(stderr, "crosswire: the devices are {}, as {}\n", environment.provider.name,
             environment.provider.reason);
}

}  // namespace crosswire
