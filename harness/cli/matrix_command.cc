#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/interrupt.h"
#include "harness/base/text.h"
#include "harness/cli/checkpoints.h"
#include "harness/cli/commands.h"
#include "harness/cli/prefetch.h"
#include "harness/cli/presentation.h"
#include "harness/cli/publisher.h"
#include "harness/cli/range.h"
#include "harness/provision/eviction.h"
#include "harness/provision/folders.h"
#include "harness/report/builds.h"
#include "harness/report/document.h"
#include "harness/report/matrix.h"
#include "harness/report/summary.h"

namespace crosswire {
namespace {

std::string minor_of(const Build& build) {
  return build.name.substr(0, build.name.find('.', build.name.find('.') + 1));
}

std::vector<Build> columns_for(const Options& options, int devices) {
  std::vector<Build> builds = builds_in_range(options, devices);
  if (!options.range.releases.empty() || !options.range.builds.empty()) return builds;
  std::vector<Build> newest;
  for (Build& build : builds) {
    if (!newest.empty() && minor_of(newest.back()) == minor_of(build)) newest.pop_back();
    newest.push_back(std::move(build));
  }
  return newest;
}

Json run_column(const Build& build, const std::vector<Case>& cases, int devices,
                const std::function<void(const Json&)>& save) {
  std::string obstacle;
  const auto environment = prepare_build(build, cases, devices, obstacle);
  if (!environment) return unusable_report(cases, obstacle);
  const ConsoleStyle style = console_style(*environment);
  const StatusLine status;
  size_t done = 0;
  const auto column_of = [&](const Report& report) {
    return as_column(report_json(report), {environment->python.torch_root.parent_path(),
                                           environment->runtime, source_root()});
  };
  defer_interrupts();
  try {
    Checkpoints checkpoints(empty_report(*environment),
                            [&](const Report& so_far) { save(column_of(so_far)); });
    const Report report = run_cases(cases, *environment, build.options.run, [&](Result& result) {
      result.rerun = rerun_command(result.id, build.options, *environment);
      checkpoints.add(result);
      status.clear();
      if (result.verdict >= Verdict::kFail) show(format_result(result, style));
      status.set(fmt::format("[{}/{}] {}", ++done,
                             cases.size() * static_cast<size_t>(build.options.run.repeat),
                             printable(build.name)));
    });
    return column_of(report);
  } catch (const Unusable& error) {
    return unusable_report(cases, error.what());
  }
}

}  // namespace

int matrix_command(const Options& given) {
  Options options = given;
  if (!options.environment.seed) options.environment.seed = 0;
  std::vector<Case> cases = chosen_cases(options);
  // They test the reference, not the release, and take minutes to build for each.
  if (options.patterns.empty())
    std::erase_if(cases, [](const Case& one) { return one.id.starts_with("reference/"); });
  const Publisher publisher("matrix", options);
  std::vector<BuildReport> columns;
  if (!options.keep.empty()) {
    columns = split_builds(read_report(options.keep));
    if (columns.empty())
      throw UsageError(fmt::format("--keep {}: that is not a matrix", options.keep));
  }
  const int devices = devices_for(cases, options);
  const std::vector<Build> builds = columns_for(options, devices);
  const bool by_version = options.range.builds.empty();

  Json report;
  Prefetch prefetch(devices);
  for (size_t i = 0; i < builds.size() && pending_interrupt() == 0; ++i) {
    fmt::print(stderr, "crosswire: running {} cases on {} ({} of {})\n", cases.size(),
               printable(builds[i].name), i + 1, builds.size());
    let_go();
    if (i + 1 < builds.size()) prefetch.start(builds[i + 1]);
    const auto document = [&](const Json& column, std::vector<BuildReport>& all, bool is_partial) {
      add_column({builds[i].name, column}, all);
      if (by_version) std::ranges::stable_sort(all, is_earlier_release, &BuildReport::name);
      Json joined = join_builds(all);
      joined["interrupted"] = is_partial;
      return publisher.complete(joined);
    };
    const Json column = run_column(builds[i], cases, devices, [&](const Json& so_far) {
      if (!publisher.has_files()) return;
      std::vector<BuildReport> draft = columns;
      publisher.write_files(document(so_far, draft, true));
    });
    show(printable(fmt::format("{}: {}\n", builds[i].name, counts_of(column))));
    report = document(column, columns, i + 1 < builds.size() || pending_interrupt() != 0);
    publisher.write_files(report);
    if (pending_interrupt() == 0) deliver_interrupt();
  }
  show('\n' + format_matrix(report) + format_summary(report));
  publisher.publish(report);
  deliver_interrupt();
  return exit_code_of(report);
}

}  // namespace crosswire
