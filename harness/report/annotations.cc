#include <fmt/format.h>

#include <regex>

#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/report/document.h"
#include "harness/report/formats.h"

namespace crosswire {
namespace {

std::string command_data(const std::string& text) {
  return replace_all(replace_all(printable(trim(text)), "%", "%25"), "\n", "%0A");
}

std::string command_property(const std::string& text) {
  return replace_all(replace_all(command_data(text), ":", "%3A"), ",", "%2C");
}

std::string position_of(const std::string& location, const fs::path& workspace) {
  const size_t colon = location.rfind(':');
  if (colon == location.npos ||
      !std::regex_match(location.substr(colon + 1, 20), std::regex(R"(\d{1,9})")))
    return "";
  fs::path file = location.substr(0, colon);
  if (file.is_absolute()) file = file.lexically_relative(workspace);
  if (file.empty() || *file.begin() == "..") return "";
  return fmt::format("file={},line={},", command_property(file), location.substr(colon + 1));
}

std::string workflow_command(const char* level, const std::string& position,
                             const std::string& title, const std::string& text) {
  return fmt::format("::{} {}title={}::{}\n", level, position, command_property(title),
                     command_data(text));
}

// GitHub shows ten of each level for a step, so the tenth names all the rest.
std::string annotations(const char* level, const std::vector<const Json*>& results,
                        const Json& report, const fs::path& workspace) {
  constexpr size_t kShown = 10;
  const size_t alone = results.size() <= kShown ? results.size() : kShown - 1;
  std::string text;
  std::string rest;
  for (size_t i = 0; i < results.size(); ++i) {
    const Json& result = *results[i];
    if (i >= alone) {
      rest += title_of(result) + '\n';
      continue;
    }
    text += workflow_command(level, position_of(string_at(result, "location"), workspace),
                             title_of(result), account_of(result, report));
  }
  if (rest.empty()) return text;
  return text +
         workflow_command(level, "", fmt::format("{} more cases", results.size() - alone), rest);
}

}  // namespace

std::string format_annotations(const Json& report, const fs::path& workspace) {
  // A bisection's failures are its means, and not its answer.
  if (const Json& bisect = member(report, "bisect"); !bisect.is_null()) {
    return workflow_command("notice", "", "crosswire bisect", string_at(bisect, "answer"));
  }
  std::vector<const Json*> errors;
  std::vector<const Json*> notices;
  for (const Json& result : report.at("results")) {
    if (fails_run(result, report)) {
      errors.push_back(&result);
    } else if (result.at("verdict") == "fixed") {
      notices.push_back(&result);
    }
  }
  std::string text = annotations("error", errors, report, workspace) +
                     annotations("notice", notices, report, workspace);
  if (report.at("summary").at("skip") > 0) {
    text += workflow_command("warning", "", "crosswire skipped cases", counts_of(report));
  }
  return text;
}

}  // namespace crosswire
