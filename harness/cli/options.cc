#include "harness/cli/options.h"

#include <fmt/format.h>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/catalog/catalog.h"
#include "harness/provision/folders.h"

namespace crosswire {

std::vector<Case> listed_cases(const Options& options) {
  std::vector<std::filesystem::path> folders = {source_root() / "cases"};
  folders.insert(folders.end(), options.case_folders.begin(), options.case_folders.end());
  return select_cases(find_cases(folders), options.patterns);
}

std::vector<Case> chosen_cases(const Options& options) {
  std::vector<Case> cases = listed_cases(options);
  if (options.patterns.empty()) std::erase_if(cases, is_from_the_field);
  return cases;
}

int devices_for(const std::vector<Case>& cases, const Options& options) {
  int needed = kMinDevices;
  for (const Case& one : cases) needed = std::max(needed, one.header.devices);
  // The library's few larger cases must not cost a runner of two GPUs its real ones. They skip.
  const std::string& provider = options.environment.provider;
  const bool is_whole_library = options.patterns.empty() && options.case_folders.empty();
  if (is_whole_library && cases.size() > 1 && (provider == "auto" || provider == kNative)) {
    const int gpus = static_cast<int>(survey_machine().gpus.size());
    if (gpus >= kMinDevices || provider == kNative) needed = std::clamp(gpus, kMinDevices, needed);
  }
  return options.count.value_or(needed);
}

void check_writable(const fs::path& file, std::string_view option) {
  const auto refuse = [&](const std::string& cause) {
    throw UsageError(fmt::format("{} {}: {}", option, file.string(), cause));
  };
  if (file == "-") refuse("name a file, or /dev/stdout");
  std::error_code error;
  const fs::file_status status = fs::status(file, error);
  if (fs::is_directory(status)) refuse("that is a folder; name a file");
  if (error == std::errc::filename_too_long || error == std::errc::too_many_symbolic_link_levels) {
    refuse(error.message());
  }
  if (fs::is_other(status) || (fs::exists(status) && file.string().starts_with("/dev/"))) {
    if (access(file.c_str(), W_OK) != 0) refuse("cannot write to it");
    return;
  }
  // Only a trial shows it: permissions say nothing of root, or of what a file system allows.
  const fs::path folder = fs::weakly_canonical(fs::absolute(file), error).parent_path();
  fs::create_directories(folder, error);
  try {
    const TemporaryFolder trial(folder);
  } catch (const std::system_error&) {
    refuse("cannot write in " + folder.string());
  }
}

fs::path prepare_command(const std::string& name, Environment& environment) {
  const auto program = find_program(name, environment.variables["PATH"]);
  if (!program) throw UsageError(fmt::format("there is no program {}", shell_quote(name)));
  return *program;
}

void announce_choice(const Options& options, const Environment& environment) {
  if (options.environment.provider != "auto") return;
  fmt::print(stderr, "crosswire: the devices are {}, as {}\n", environment.provider.name,
             environment.provider.reason);
}

}  // namespace crosswire
