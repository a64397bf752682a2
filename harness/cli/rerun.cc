#include "harness/cli/rerun.h"

#include <fmt/format.h>

#include <set>

#include "harness/base/digest.h"
#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/cli/presentation.h"
#include "harness/provision/folders.h"
#include "harness/report/document.h"

namespace crosswire {
namespace {

fs::path last_run_file() {
  return cache_root() / "last-runs" / (digest(fs::current_path().string()) + ".json");
}

void adopt_options(const Json& report, Options& options) {
  const Json& old = member(report, "options");
  if (!old.is_object()) return;
  EnvironmentChoice& choice = options.environment;
  if (choice.torch.empty() && choice.python.empty()) {
    choice.torch = string_at(old, "torch");
    choice.python = string_at(old, "python");
    if (choice.index.empty()) choice.index = string_at(old, "index");
  }
  if (choice.provider == "auto") {
    choice.provider = old.value("provider", "auto");
    if (choice.peer_access.empty()) choice.peer_access = string_at(old, "peer_access");
    if (!choice.memory && member(old, "memory").is_number()) choice.memory = old["memory"];
  }
  if (!choice.seed && member(report, "seed").is_number()) choice.seed = report["seed"];
  if (!options.count && member(report, "devices").is_number()) options.count = report["devices"];
  if (options.case_folders.empty()) options.case_folders = old.value("cases", options.case_folders);
  RunSettings& run = options.run;
  if (!run.timeout_seconds && member(old, "timeout").is_number())
    run.timeout_seconds = old["timeout"];
  if (run.allowed_kernels.empty())
    run.allowed_kernels = old.value("allow_kernels", run.allowed_kernels);
  run.faults = run.faults || member(old, "faults") == true;
  run.no_fork = run.no_fork || member(old, "no_fork") == true;
  options.strict = options.strict || member(report, "strict") == true;
  options.no_skips = options.no_skips || member(report, "no_skips") == true;
}

}  // namespace

Json options_json(const Options& options) {
  const EnvironmentChoice& choice = options.environment;
  const RunSettings& run = options.run;
  return {{"torch", public_url(choice.torch)},
          {"python", choice.python},
          {"index", public_url(choice.index)},
          {"provider", choice.provider},
          {"peer_access", choice.peer_access},
          {"memory", choice.memory ? Json(*choice.memory) : Json()},
          {"cases", options.case_folders},
          {"timeout", run.timeout_seconds ? Json(*run.timeout_seconds) : Json()},
          {"allow_kernels", run.allowed_kernels},
          {"faults", run.faults},
          {"no_fork", run.no_fork},
          {"repeat", run.repeat}};
}

void remember_run(const Json& report) {
  try {
    fs::create_directories(last_run_file().parent_path());
    write_file(last_run_file(), serialised(report, -1));
  } catch (const std::system_error& error) {
    fmt::print(stderr, "crosswire: --rerun-failed will not know of this run: {}\n", error.what());
  }
}

std::vector<Case> failed_cases(Options& options) {
  const std::string given = options.rerun_failed.value_or("");
  if (given.empty() && !fs::exists(last_run_file())) {
    throw UsageError("--rerun-failed: nothing has been run in this folder; name a JSON report");
  }
  const Json report = read_report(given.empty() ? last_run_file() : fs::path(given));
  if (report.contains("builds"))
    throw UsageError("--rerun-failed takes the report of a run on one PyTorch");
  adopt_options(report, options);
  std::set<std::string> failed;
  for (const Json& result : report.at("results")) {
    if (is_wrong(result, report)) failed.insert(result.at("case"));
  }
  std::vector<Case> cases = listed_cases(options);
  std::erase_if(cases, [&](const Case& one) { return failed.erase(one.id) == 0; });
  if (!failed.empty() && options.patterns.empty()) {
    throw UsageError(
        fmt::format("--rerun-failed: {} failed, and there is no such case now; name its "
                    "folder with --cases, or the cases to keep",
                    *failed.begin()));
  }
  return cases;
}

}  // namespace crosswire
