#include <fmt/format.h>

#include <regex>

#include "harness/base/digest.h"
#include "harness/base/errors.h"
#include "harness/base/interrupt.h"
#include "harness/base/text.h"
#include "harness/catalog/saved_case.h"
#include "harness/cli/commands.h"
#include "harness/cli/presentation.h"
#include "harness/cli/publisher.h"
#include "harness/hunt/script.h"
#include "harness/hunt/search.h"
#include "harness/provision/folders.h"
#include "harness/report/json_report.h"
#include "harness/verdict/symptom.h"

namespace crosswire {
namespace {

hunt::Summary search(const Options& options, const Environment& environment) {
  Executor executor(environment, options.run);
  executor.start_workers({Case()});
  const auto execute = [&](const hunt::Trial& trial, int second) {
    const TemporaryFolder folder;
    Case subject;
    subject.path = folder.path() / "trial.py";
    write_file(subject.path, hunt::script_for(trial, second));
    return examine(executor, subject);
  };
  const auto progress = [](const std::string& text) {
    fmt::print(stderr, "crosswire: {}\n", text);
  };
  return hunt::search(hunt::generate(options.hunt.seed, options.hunt.trials),
                      {execute, progress, options.run.jobs});
}

// The name ends in the script's digest, so that no hunt overwrites another's case.
Case case_for(const hunt::Group& group, const fs::path& folder) {
  std::string words =
      std::regex_replace(replace_all(group.cause, "AssertionError: the ", "").substr(0, 40),
                         std::regex("[^A-Za-z]+"), "-");
  std::ranges::transform(words, words.begin(), [](unsigned char c) { return std::tolower(c); });
  Case found;
  found.id = replace_all(
      fmt::format("hunt/{}-{:.6}", words, digest(hunt::script_for(group.smallest))), "--", "-");
  found.path = fs::absolute(folder) / file_for_id(found.id);
  found.header.summary =
      "A compiled program equals the eager one, with " + hunt::describe(group.smallest);
  return found;
}

Signature assertion_in(const Result& result) {
  // Less the devices, which follow the second colon.
  const std::string error = own_error(result, result.findings);
  const std::string line = first_line(error.empty() ? result.message : error);
  Signature signature{line.substr(0, line.find(": ", line.find(": ") + 1)), "", ""};
  const auto cause = std::ranges::find(result.findings, Severity::kError, &Finding::severity);
  if (cause != result.findings.end()) {
    signature.finding = cause->kind;
    signature.layer = cause->layer();
  }
  return signature;
}

Json summary_json(const hunt::Summary& summary, const std::vector<Case>& cases,
                  const Options& options) {
  Json json = {{"seed", options.hunt.seed},      {"trials", options.hunt.trials},
               {"passed", summary.passed},       {"failed", summary.failed},
               {"unrelated", summary.unrelated}, {"unjudged", summary.unjudged},
               {"groups", Json::array()}};
  for (size_t i = 0; i < cases.size(); ++i) {
    json["groups"].push_back({{"case", cases[i].id},
                              {"path", cases[i].path.string()},
                              {"cause", summary.groups[i].cause},
                              {"with", hunt::describe(summary.groups[i].smallest)},
                              {"trials", summary.groups[i].trials}});
  }
  return json;
}

void show_summary(const hunt::Summary& summary, const std::vector<Case>& cases,
                  const std::string& setting) {
  std::string text = "\n";
  for (size_t i = 0; i < cases.size(); ++i) {
    const hunt::Group& group = summary.groups[i];
    text += fmt::format("{:>4} x {}, with {}\n       {}\n", group.trials, group.cause,
                        hunt::describe(group.smallest), fs::proximate(cases[i].path).string());
  }
  for (const auto& [reason, count] : summary.unjudged) {
    text += fmt::format("{:>4} x not judged: {}\n", count, reason);
  }
  text += fmt::format("{} passed, {} failed, {} left out as they fail on one device too ({})\n",
                      summary.passed, summary.failed, summary.unrelated, setting);
  if (pending_interrupt() != 0)
    text += "interrupted: the search and the shrinking are not complete\n";
  show(printable(text));
}

}  // namespace

int hunt_command(const Options& options) {
  if (!options.hunt.tables.empty()) {
    Options script = options;
    script.command = {source_root() / "harness/hunt/tables.py", options.hunt.tables};
    return check_command(script);
  }
  Options saved = options;
  if (saved.case_folders.empty()) saved.case_folders = {kDefaultCaseFolder};
  check_writable(fs::path(saved.case_folders[0]) / "case.py", "--cases");
  const Publisher publisher("hunt", options);
  const Environment environment = prepare_environment(
      options.environment, options.count.value_or(kMinDevices), neutral_variables());
  announce_choice(options, environment);
  ConsoleStyle style = console_style(environment);
  style.repeats_output = false;

  defer_interrupts();
  const hunt::Summary summary = search(options, environment);
  std::vector<Case> cases;
  std::map<std::string, std::string> unsaved;  // A file that exists may have been edited.
  for (const hunt::Group& group : summary.groups) {
    const Case& found = cases.emplace_back(case_for(group, saved.case_folders[0]));
    if (fs::exists(found.path)) continue;
    fs::create_directories(found.path.parent_path());
    unsaved[found.id] =
        "# /// script\n# dependencies = [\"torch\"]\n# ///\n" + hunt::script_for(group.smallest);
    write_file(found.path, with_case_header(unsaved[found.id], found.header));
  }
  // Once more, to confirm each cause and to record the failure in the case's header.
  const Report report = run_cases(cases, environment, options.run, [&](Result& result) {
    result.rerun = rerun_command(result.id, saved, environment);
    show(format_result(result, style));
    if (result.verdict != Verdict::kFail || !unsaved.contains(result.id)) return;
    Case& found = *std::ranges::find(cases, result.id, &Case::id);
    Header header = found.header;
    header.known = {known_from(environment.python.torch_version, assertion_in(result))};
    write_file(found.path, with_case_header(unsaved[found.id], header));
  });
  show_summary(summary, cases, style.setting);
  Json json = report_json(report);
  json["hunt"] = summary_json(summary, cases, options);
  publisher.publish(publisher.complete(json));
  deliver_interrupt();
  if (summary.failed > 0) return kExitFailed;
  return summary.passed > 0 ? kExitAsExpected : kExitNothingJudged;
}

}  // namespace crosswire
