#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/base/text.h"
#include "harness/report/baseline.h"
#include "harness/report/document.h"
#include "harness/report/formats.h"
#include "harness/report/markup.h"
#include "harness/report/matrix.h"

namespace crosswire {
namespace {

// GitHub drops a summary of more than 1 MiB.
constexpr size_t kLongestSection = 200'000;

std::string section(const char* heading, const std::vector<std::string>& entries) {
  if (entries.empty()) return "";
  std::string text = fmt::format("\n### {}\n\n", heading);
  for (size_t i = 0; i < entries.size(); ++i) {
    if (text.size() + entries[i].size() > kLongestSection) {
      return text + fmt::format("\n{} more are in the JSON report.\n", entries.size() - i);
    }
    text += entries[i];
  }
  return text;
}

std::string matrix_table(const Json& report) {
  auto rows = matrix_rows(report);
  for (auto& row : rows) {
    for (std::string& cell : row)
      cell = cell == "fail" || cell == "error" ? fmt::format("**{}**", cell) : markdown_text(cell);
  }
  return '\n' + markdown_table(rows);
}

std::string result_sections(const Json& report) {
  std::vector<std::string> failures;
  std::vector<std::string> expected;
  std::map<std::string, std::map<std::string, size_t>> skips;
  for (const Json& result : report.at("results")) {
    const Result read = result_from(result);
    if (read.verdict == Verdict::kSkip) ++skips[first_line(read.message)][read.id];
    if (fails_run(result, report)) {
      failures.push_back(markdown_block(account_of(result, report)));
    } else if (read.verdict != Verdict::kPass && read.verdict != Verdict::kSkip &&
               !report.contains("builds")) {
      expected.push_back(fmt::format(
          "- {} **{}**: {}\n", name_of(read.verdict), markdown_text(title_of(result)),
          markdown_text(read.message.empty() ? read.explanation : first_line(read.message))));
    }
  }
  std::vector<std::string> reasons;
  for (const auto& [reason, cases] : skips) {
    std::vector<std::string> names;
    for (const auto& [id, count] : cases)
      names.push_back(markdown_text(id) + (count > 1 ? fmt::format(" ({})", count) : ""));
    reasons.push_back(fmt::format("- **{}**: {}\n", fmt::join(names, ", "), markdown_text(reason)));
  }
  return section("Failures", failures) + section("Not failing the run", expected) +
         section("Skips", reasons);
}

}  // namespace

std::string format_markdown(const Json& report) {
  if (const Json& bisect = member(report, "bisect"); !bisect.is_null())
    return string_at(bisect, "markdown");
  const Json& seed = member(report, "seed");
  std::string text = fmt::format("## crosswire: {}\n\n{}{}.\n", counts_of(report),
                                 markdown_text(setting_of(report)),
                                 seed.is_null() ? "" : ", seed " + markdown_text(seed.dump()));
  if (member(report, "interrupted") == true)
    text += "\n**Interrupted: the other cases were not judged.**\n";
  if (report.at("summary").at("skip") == report.at("results").size())
    text += "\n**Nothing was judged.**\n";
  if (report.contains("builds")) text += matrix_table(report);
  std::vector<std::string> changes = baseline_lines(report);
  for (size_t i = 0; i < changes.size(); ++i) {
    changes[i] = i == 0 ? "Compared " + markdown_text(changes[i]) + ".\n\n"
                        : "- " + markdown_text(changes[i]) + '\n';
  }
  return text + section("Changes", changes) + result_sections(report);
}

}  // namespace crosswire
