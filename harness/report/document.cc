#include "harness/report/document.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/report/console.h"

namespace crosswire {
namespace {

Verdict verdict_named(const std::string& name) {
  for (const Verdict verdict : kVerdicts) {
    if (name == name_of(verdict)) return verdict;
  }
  throw std::invalid_argument(fmt::format("\"{}\" is no verdict", name));
}

Finding finding_from(const Json& json) {
  return {.severity = json.at("severity") == "error" ? Severity::kError : Severity::kNote,
          .message = string_at(json, "message"),
          .details = json.value("details", std::vector<std::string>()),
          .location = string_at(json, "location"),
          .facts = json,
          .ranks = json.value("ranks", std::set<int>()),
          .kind = json.at("kind")};
}

Gate gate_of(const Json& report) {
  return {member(report, "strict") == true, member(report, "no_skips") == true};
}

}  // namespace

Json read_report(const fs::path& file) {
  try {
    const std::string text = read_file(file);
    // Unordered first: the ordered parser copies what it has read, and so recurses.
    if (nests_too_deeply(nlohmann::json::parse(text)))
      throw std::invalid_argument("it is nested too deeply");
    Json report = Json::parse(text);
    if (!member(report, "schema").is_number() || !member(report, "results").is_array()) {
      throw std::invalid_argument("it has no schema or no results");
    }
    if (report["schema"] != kReportSchema) {
      throw std::invalid_argument(fmt::format("it has schema {}, and this crosswire reads {}",
                                              report["schema"].dump(), kReportSchema));
    }
    for (const Json& result : report["results"]) account_of(result, report);
    return report;
  } catch (const std::system_error& error) {
    throw UsageError(error.what());
  } catch (const std::exception& error) {
    throw UsageError(
        fmt::format("{} is not a JSON report of crosswire: {}", file.string(), error.what()));
  }
}

const Json& member(const Json& object, const char* key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found == object.end() ? kNull : *found;
}

std::string string_at(const Json& object, const char* key) {
  const Json& value = member(object, key);
  return value.is_null() ? "" : value.get<std::string>();
}

Result result_from(const Json& json) {
  Result result;
  result.id = json.at("case");
  if (!member(json, "fault").is_null()) result.fault = json.at("fault");
  result.verdict = verdict_named(json.at("verdict"));
  result.seconds = json.value("seconds", 0.0);
  result.message = string_at(json, "message");
  result.location = string_at(json, "location");
  result.explanation = string_at(json, "explanation");
  result.failures = json.value("failures", std::vector<std::string>());
  result.output = string_at(json, "output");
  result.rerun = string_at(json, "rerun");
  for (const Json& finding : member(json, "findings"))
    result.findings.push_back(finding_from(finding));
  return result;
}

std::string title_of(const Json& result) {
  std::string title = string_at(result, "case");
  if (const std::string fault = string_at(result, "fault"); !fault.empty())
    title += " [" + fault + ']';
  if (const std::string build = string_at(result, "build"); !build.empty()) title += " on " + build;
  return title;
}

std::string setting_of(const Json& report) {
  const Json& builds = member(report, "builds");
  const std::string torch = builds.size() > 1 ? string_at(builds.front(), "name") + " to " +
                                                    string_at(builds.back(), "name")
                                              : string_at(report, "torch");
  if (member(report, "provider").is_null()) return "torch " + torch;
  return fmt::format("torch {}, {} x{}", torch, string_at(report, "provider"),
                     member(report, "devices").dump());
}

std::string counts_of(const Json& report) {
  std::vector<std::string> counts;
  const Json& results = report.at("results");
  for (const Verdict verdict : kVerdicts) {
    // Skips and failures are counted even at zero, so that their absence is stated.
    const size_t count = report.at("summary").at(name_of(verdict));
    if (count == 0 && verdict != Verdict::kSkip && verdict != Verdict::kFail) continue;
    counts.push_back(fmt::format("{} {}", count, name_of(verdict)));
    if (verdict != Verdict::kKnown) continue;
    const auto intended = std::count_if(results.begin(), results.end(), [](const Json& result) {
      return member(result, "intended") == true;
    });
    if (intended > 0) counts.back() += fmt::format(" ({} intended)", intended);
  }
  return fmt::format("{}", fmt::join(counts, ", "));
}

std::string account_of(const Json& result, const Json& report) {
  const std::string build = string_at(result, "build");
  return format_result(result_from(result),
                       {build.empty() ? setting_of(report) : "torch " + build, {}});
}

void make_relative(Json& part, const std::vector<std::string>& folders) {
  if (part.is_string()) {
    for (const std::string& folder : folders) {
      if (folder.size() > 1) part = replace_all(part, folder + '/', "");
    }
  } else if (part.is_structured()) {
    for (const auto& item : part.items()) {
      if (item.key() != "rerun") make_relative(item.value(), folders);
    }
  }
}

bool is_wrong(const Json& result, const Json& report) {
  return gate_of(report).refuses(verdict_named(result.at("verdict")));
}

bool fails_run(const Json& result, const Json& report) {
  return is_wrong(result, report) && member(result, "as_in_baseline") != true;
}

void recount(Json& report) {
  std::map<std::string, size_t> counts;
  for (const Json& result : report.at("results")) ++counts[result.at("verdict")];
  for (const Verdict verdict : kVerdicts)
    report["summary"][name_of(verdict)] = counts[name_of(verdict)];
}

int exit_code_of(const Json& report) {
  std::vector<Tally> results;
  for (const Json& result : report.at("results")) {
    results.push_back(
        {verdict_named(result.at("verdict")), member(result, "as_in_baseline") == true});
  }
  return exit_code_for(results, gate_of(report));
}

}  // namespace crosswire
