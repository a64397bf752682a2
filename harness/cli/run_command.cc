#include <fmt/format.h>

#include <algorithm>

#include "harness/base/errors.h"
#include "harness/base/interrupt.h"
#include "harness/catalog/shard.h"
#include "harness/cli/checkpoints.h"
#include "harness/cli/commands.h"
#include "harness/cli/presentation.h"
#include "harness/cli/publisher.h"
#include "harness/cli/rerun.h"
#include "harness/env/reference.h"
#include "harness/report/document.h"
#include "harness/report/summary.h"

namespace crosswire {
namespace {

std::vector<Case> cases_to_run(Options& options) {
  std::vector<Case> cases = options.rerun_failed ? failed_cases(options) : chosen_cases(options);
  if (cases.empty())
    throw Unusable("none of these cases failed in that run, so nothing was judged");
  if (options.run.faults) {
    std::erase_if(cases,
                  [](const Case& one) { return one.header.faults.empty() && one.defect.empty(); });
    if (cases.empty())
      throw Unusable("none of these cases declares a fault, so nothing was judged");
  }
  return cases;
}

// Returns the report's "shard", which lets `merge` tell that it has them all.
Json keep_shard(const Shard& shard, std::vector<Case>& cases) {
  Json json = {{"index", shard.index},
               {"count", shard.count},
               {"selection", selection_digest(cases)},
               {"cases", Json::array()}};
  std::erase_if(cases, [&](const Case& one) { return !is_in_shard(one.id, shard); });
  for (const Case& one : cases) json["cases"].push_back(one.id);
  return json;
}

Report run_and_show(const std::vector<Case>& cases, const Environment& environment,
                    const Options& options, const std::function<void(const Report&)>& save) {
  Checkpoints checkpoints(empty_report(environment), save);
  const ConsoleStyle style = console_style(environment);
  fmt::print(stderr, "crosswire: running {} case{} on {}\n", cases.size(),
             cases.size() == 1 ? "" : "s", style.setting);
  size_t total = 0;
  for (const Case& one : cases)
    total += options.run.faults ? std::max<size_t>(1, one.header.faults.size()) : 1;
  total *= static_cast<size_t>(options.run.repeat);
  size_t done = 0;
  size_t failing = 0;
  const StatusLine status;
  const auto update = [&] { status.set(fmt::format("[{}/{}] {} failing", done, total, failing)); };
  update();
  return run_cases(cases, environment, options.run, [&](Result& result) {
    result.rerun = rerun_command(result.id, options, environment);
    checkpoints.add(result);
    status.clear();
    show(format_result(result, style));
    ++done;
    failing += Gate{options.strict, options.no_skips}.refuses(result.verdict) ? 1 : 0;
    update();
  });
}

}  // namespace

int run_command(const Options& given) {
  Options options = given;
  std::vector<Case> cases = cases_to_run(options);
  if (!options.environment.seed) options.environment.seed = 0;
  const Publisher publisher("run", options);
  // Before the others' cases are dropped, so that all shards have the same devices.
  const int devices = devices_for(cases, options);
  const Json shard = options.shard.empty() ? Json() : keep_shard(parse_shard(options.shard), cases);

  Environment environment = prepare_environment(options.environment, devices, neutral_variables());
  announce_choice(options, environment);
  build_for_cases(cases, environment);

  const auto document = [&](const Report& results) {
    Json report = report_json(results);
    report["options"] = options_json(options);
    if (!shard.is_null()) report["shard"] = shard;
    return publisher.complete(std::move(report));
  };
  defer_interrupts();
  const Json report = document(run_and_show(cases, environment, options, [&](const Report& so_far) {
    if (publisher.has_files()) publisher.write_files(document(so_far));
  }));
  show(format_summary(report));
  if (pending_interrupt() == 0) remember_run(report);
  publisher.publish(report);
  deliver_interrupt();
  return exit_code_of(report);
}

}  // namespace crosswire
