#include "harness/report/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/base/text.h"
#include "harness/report/baseline.h"
#include "harness/report/document.h"

namespace crosswire {
namespace {

std::string lines_before_counts(const Json& report) {
  std::string text = "\n";
  for (const Json& probe : member(report, "unattached_probes")) {
    text += fmt::format("the {} probe could not attach, so it saw nothing: {}\n",
                        string_at(probe, "probe"), string_at(probe, "reason"));
  }
  size_t skipped = 0;
  for (const Json& result : report.at("results")) {
    if (result.at("verdict") != "skip") skipped += result.value("tests_skipped", size_t{0});
  }
  if (skipped > 0) text += fmt::format("tests skipped inside what was judged: {}\n", skipped);
  const std::vector<std::string> changes = baseline_lines(report);
  if (!changes.empty()) text += fmt::format("{}\n", fmt::join(changes, "\n  "));
  return printable(text);
}

std::string line_for_rank(const Json& rank) {
  std::vector<std::string> peaks;
  for (const Json& peak : rank.at("peak_memory")) {
    peaks.push_back(describe_bytes(peak.at("bytes")) + " on " + string_at(peak, "device"));
  }
  const std::vector<std::string> devices = rank.at("devices");
  const std::string start =
      fmt::format("rank {}: node {}, {}", rank.at("rank").dump(), rank.at("node").dump(),
                  devices.empty() ? "no device" : fmt::format("{}", fmt::join(devices, " and ")));
  if (rank.at("collectives").is_null())
    return start + "; it was stopped before it could say more\n";
  return fmt::format("{}; peak memory: {}; collectives: {}\n", start,
                     peaks.empty() ? "none" : fmt::format("{}", fmt::join(peaks, ", ")),
                     rank.at("collectives").dump());
}

}  // namespace

std::string format_summary(const Json& report) {
  std::string text = lines_before_counts(report) +
                     printable(fmt::format("{} ({})\n", counts_of(report), setting_of(report)));
  if (member(report, "interrupted") == true) {
    text += "interrupted: the other cases were not judged\n";
  } else if (report.at("summary").at("skip") == report.at("results").size()) {
    text += "nothing was judged\n";
  }
  return text;
}

std::string format_check_summary(const Json& report) {
  if (report.at("results").empty()) return "\ninterrupted: nothing was judged\n";
  const Json& json = report.at("results")[0];
  const Result result = result_from(json);
  const std::vector<std::string> used = json.at("devices_used");
  std::string lines = lines_before_counts(report);
  for (const Json& rank : member(json, "ranks")) lines += line_for_rank(rank);
  return fmt::format(
      "{}devices used: {}; graphs compiled: {}; error findings: {} ({})\n{}", lines,
      used.empty() ? "none" : fmt::format("{}", fmt::join(used, ", ")), json.at("graphs").dump(),
      std::ranges::count(result.findings, Severity::kError, &Finding::severity), setting_of(report),
      member(report, "interrupted") == true ? "interrupted: the rest was not judged\n"
      : result.verdict == Verdict::kSkip    ? "nothing was judged\n"
                                            : "");
}

}  // namespace crosswire
