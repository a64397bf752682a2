#include "harness/cli/bisect_subject.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/cli/presentation.h"
#include "harness/cli/script.h"
#include "harness/env/dependencies.h"
#include "harness/report/builds.h"

namespace crosswire {
namespace {

Case unpinned_script(const Options& options) {
  Case script = script_as_case(options);
  Header& header = script.header;
  // A script pins the release that its author had, and every other would be skipped.
  if (!pinned_release(header).empty()) {
    std::erase_if(header.dependencies,
                  [](const Requirement& one) { return one.package == "torch"; });
    std::erase_if(header.requirements, [](const std::string& one) {
      return replace_all(one, " ", "").starts_with("torch==");
    });
  }
  return script;
}

}  // namespace

BisectSubject bisect_subject(const Options& options) {
  const std::string& name = options.command.at(0);
  if (fs::is_regular_file(name)) return {unpinned_script(options), true};
  if (name.ends_with(".py"))
    throw UsageError(fmt::format("bisect: there is no file {}", shell_quote(name)));
  Options narrowed = options;
  narrowed.patterns = {name};
  std::vector<Case> cases = chosen_cases(narrowed);
  if (std::ranges::count(cases, name, &Case::id) > 0)
    std::erase_if(cases, [&](const Case& one) { return one.id != name; });
  if (cases.size() > 1) {
    throw UsageError(
        fmt::format("{} matches {} cases, and bisect takes one, such as {}; `matrix` runs several",
                    shell_quote(name), cases.size(), cases[0].id));
  }
  if (options.command.size() > 1)
    throw UsageError("bisect takes one case, and only a script takes arguments");
  if (!cases[0].defect.empty()) throw UsageError(cases[0].defect);
  cases[0].header.known.clear();
  return {cases[0], false};
}

bisect::Step observe(const BisectSubject& chosen, const Environment& environment,
                     const Options& options) {
  RunSettings settings = options.run;
  settings.confirm = false;
  settings.in_callers_folder = chosen.is_script;
  // Repeats of a script share the caller's folder.
  if (chosen.is_script) settings.jobs = 1;
  try {
    const Report report = run_cases({chosen.subject}, environment, settings, [&](Result& result) {
      result.rerun = chosen.is_script ? rerun_check(options, environment)
                                      : rerun_command(result.id, options, environment);
    });
    const auto failed = std::ranges::find(report.results, Verdict::kFail, &Result::verdict);
    const auto telling = failed == report.results.end() ? report.results.begin() : failed;
    return {report_json(report), telling == report.results.end() ? Evidence() : telling->evidence};
  } catch (const Unusable& error) {
    return {unusable_report({chosen.subject}, error.what()), {}};
  }
}

}  // namespace crosswire
