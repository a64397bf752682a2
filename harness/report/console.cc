#include "harness/report/console.h"

#include <fmt/color.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/base/text.h"

namespace crosswire {
namespace {

constexpr size_t kRightColumn = 57;
constexpr size_t kMessageLines = 6;
constexpr size_t kOutputLines = 15;
constexpr size_t kLineBytes = 400;

std::string two_columns(const std::string& left, const std::string& right, size_t indent) {
  if (right.empty()) return left;
  const size_t used = indent + left.size();
  return left + std::string(used + 2 > kRightColumn ? 2 : kRightColumn - used, ' ') + right;
}

std::string label(Verdict verdict, bool colour) {
  std::string text = fmt::format("{:<7}", name_of(verdict));
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  if (!colour) return text;
  const auto shade = verdict == Verdict::kPass   ? fmt::terminal_color::green
                     : verdict >= Verdict::kFail ? fmt::terminal_color::red
                                                 : fmt::terminal_color::yellow;
  return fmt::format(fmt::fg(shade), "{}", text);
}

void add_message(const Result& result, std::vector<std::string>& lines) {
  std::string_view message = result.message;
  if (constexpr std::string_view kPlain = "AssertionError: "; message.starts_with(kPlain)) {
    message.remove_prefix(kPlain.size());
  }
  auto parts = split(message, '\n');
  std::erase_if(parts, [](std::string_view part) { return trim(part).empty(); });
  // A failure may be a finding, which is shown with its details.
  std::erase_if(parts, [&](std::string_view part) {
    return std::ranges::count(result.findings, part, &Finding::message) > 0;
  });
  for (size_t i = 0; i < std::min(parts.size(), kMessageLines); ++i) {
    lines.push_back(two_columns(shortened(parts[i], kLineBytes), i == 0 ? result.location : "", 2));
  }
}

void add_finding(const Finding& finding, std::vector<std::string>& lines) {
  lines.push_back((finding.severity == Severity::kNote ? "note: " : "") + finding.message);
  for (const std::string& detail : finding.details) lines.push_back("  " + detail);
  const bool has_named_them = !finding.details.empty() && finding.details[0].starts_with("rank");
  if (!finding.ranks.empty() && !has_named_them) {
    lines.push_back(fmt::format("  in rank{} {}", finding.ranks.size() > 1 ? "s" : "",
                                fmt::join(finding.ranks, ", ")));
  }
  const std::string& location = finding.location;
  if (!location.empty() && std::ranges::none_of(finding.details, [&](const std::string& detail) {
        return contains(detail, location);
      })) {
    lines.push_back("  at " + location);
  }
  const auto confirmed = finding.facts.value("confirmed", nlohmann::ordered_json());
  if (confirmed == true) lines.emplace_back("confirmed: passes with a miss forced in this cache");
  if (confirmed != false) return;
  lines.emplace_back("not confirmed: still fails with a miss forced in this cache");
  if (finding.facts.contains("after_forced_miss")) {
    lines.push_back("  then: " + finding.facts.value("after_forced_miss", ""));
  }
}

}  // namespace

std::string format_result(const Result& result, const ConsoleStyle& style) {
  const bool as_intended = result.verdict == Verdict::kPass;
  std::vector<std::string> lines;
  add_message(result, lines);
  for (const Finding& finding : result.findings) add_finding(finding, lines);
  if (result.failures.size() > 1) {
    lines.push_back(fmt::format("and {} more failures", result.failures.size() - 1));
  }
  if (!result.explanation.empty()) lines.push_back(result.explanation);
  if (style.repeats_output && result.verdict >= Verdict::kFail && !trim(result.output).empty()) {
    const std::string tail = last_lines(result.output, kOutputLines);
    for (const std::string_view line : split(tail, '\n'))
      lines.push_back("| " + shortened(line, kLineBytes));
  }

  const std::string name =
      result.fault ? fmt::format("{} [{}]", result.id, *result.fault) : result.id;
  const std::string right = as_intended ? fmt::format("{:.1f} s", result.seconds) : style.setting;
  const auto one_line = [](const std::string& line) {
    return replace_all(printable(line), "\n", "\\n");
  };
  std::string text =
      label(result.verdict, style.colour) + two_columns(one_line(name), right, 7) + '\n';
  for (std::string line : lines) {
    for (const std::string& folder : style.folders)
      line = replace_all(line, fmt::format(" {}/", folder), " ");
    text += "  " + one_line(line) + '\n';
  }
  if (!as_intended && result.verdict != Verdict::kSkip) text += "  rerun: " + result.rerun + '\n';
  return text;
}

}  // namespace crosswire
