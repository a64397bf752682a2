#include "harness/cli/commands.h"
#include "harness/cli/presentation.h"
#include "harness/cli/publisher.h"
#include "harness/report/document.h"
#include "harness/report/merge.h"
#include "harness/report/summary.h"

namespace crosswire {

int merge_command(const Options& options) {
  const Publisher publisher("merge", options);
  std::vector<ShardReport> shards;
  shards.reserve(options.command.size());
  for (const std::string& file : options.command) shards.push_back({file, read_report(file)});
  const Json report = publisher.complete(merge_shards(shards));
  for (const Json& result : report.at("results")) show(account_of(result, report));
  show(format_summary(report));
  publisher.publish(report);
  return exit_code_of(report);
}

}  // namespace crosswire
