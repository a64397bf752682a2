// For the pytest plugin, and internal: the findings of one test's events.
#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/cli/commands.h"
#include "harness/cli/presentation.h"
#include "harness/report/json_report.h"

namespace crosswire {

int findings_command(const Options& options) {
  const Events test = parse_events(read_file(options.command.at(1)));
  Result result;
  result.findings = diagnose_after(parse_events(read_file(options.command.at(0))), test);
  result.activity = activity_in(test);
  result.unattached = unattached_probes(test);
  Report report;
  report.results = {result};
  show(serialised(report_json(report)));
  return kExitAsExpected;
}

}  // namespace crosswire
