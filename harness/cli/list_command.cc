#include <fmt/format.h>

#include <algorithm>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/cli/commands.h"
#include "harness/report/catalogue.h"
#include "harness/report/json_report.h"

namespace crosswire {

int list_command(const Options& options) {
  const std::vector<Case> cases = listed_cases(options);
  if (!options.json.empty()) {
    check_writable(options.json);
    write_file(options.json, serialised(cases_json(cases)));
  }
  if (!options.markdown.empty()) {
    check_writable(options.markdown, "--markdown");
    write_file(options.markdown, format_catalogue(cases));
  }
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
