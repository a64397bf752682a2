#include <fmt/format.h>

#include <algorithm>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/catalog/catalog.h"
#include "harness/cli/commands.h"
#include "harness/env/folders.h"

namespace crosswire {

std::vector<Case> chosen_cases(const Options& options) {
  std::vector<std::filesystem::path> folders = {source_root() / "cases"};
  folders.insert(folders.end(), options.case_folders.begin(), options.case_folders.end());
  return select_cases(find_cases(folders), options.patterns);
}

int list_command(const Options& options) {
  const std::vector<Case> cases = chosen_cases(options);
  size_t width = 0;
  for (const Case& listed : cases) width = std::max(width, listed.id.size());
  int status = kExitAsExpected;
  for (const Case& listed : cases) {
    if (listed.defect.empty()) {
      const std::string line =
          fmt::format("{:<{}}  {}", listed.id, width, trim(listed.header.summary));
      fmt::print("{}\n", printable(replace_all(line, "\n", " ")));
    } else {
      fmt::print(stderr, "crosswire: {}\n", printable(listed.defect));
      status = kExitFailed;
    }
  }
  return status;
}

}  // namespace crosswire
