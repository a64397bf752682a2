#include "harness/report/baseline.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/report/document.h"
#include "harness/verdict/symptom.h"

namespace crosswire {
namespace {

bool is_unchanged(const Json& before, const Json& after) {
  const Result old = result_from(before);
  const Result young = result_from(after);
  return is_covered_by(young, young.findings, old, old.findings);
}

Json change_json(const Json& result, const Json& before, const Json& after, bool newly_wrong) {
  return {{"case", result.at("case")},
          {"fault", member(result, "fault")},
          {"build", member(result, "build")},
          {"before", before},
          {"after", after},
          {"newly_wrong", newly_wrong}};
}

}  // namespace

void compare_with_baseline(Json& report, const Json& old) {
  std::map<std::string, std::vector<const Json*>> earlier;
  for (const Json& result : old.at("results")) earlier[title_of(result)].push_back(&result);
  Json changes = Json::array();
  std::set<std::string> present;
  for (Json& result : report.at("results")) {
    const std::string title = title_of(result);
    present.insert(title);
    const std::vector<const Json*>& before = earlier[title];
    const bool same =
        std::ranges::any_of(before, [&](const Json* one) { return is_unchanged(*one, result); });
    result["as_in_baseline"] = same;
    if (same) continue;
    changes.push_back(change_json(result, before.empty() ? Json() : before[0]->at("verdict"),
                                  result.at("verdict"), is_wrong(result, report)));
  }
  // The other shards have the rest.
  if (member(report, "shard").is_null()) {
    for (const auto& [title, results] : earlier) {
      if (present.contains(title)) continue;
      changes.push_back(change_json(*results[0], results[0]->at("verdict"), Json(), false));
    }
  }
  report["baseline"] = {{"setting", setting_of(old)}, {"changes", changes}};
}

std::vector<std::string> baseline_lines(const Json& report) {
  const Json& baseline = member(report, "baseline");
  if (baseline.is_null()) return {};
  std::vector<std::string> lines(1);
  size_t newly_wrong = 0;
  size_t absent = 0;
  for (const Json& change : baseline.at("changes")) {
    const std::string before = string_at(change, "before");
    const std::string after = string_at(change, "after");
    absent += after.empty() ? 1 : 0;
    if (after.empty()) continue;
    const bool is_new = change.at("newly_wrong");
    newly_wrong += is_new ? 1 : 0;
    lines.push_back(
        fmt::format("{}: {} -> {}{}{}", title_of(change), before.empty() ? "absent" : before, after,
                    before == after ? " in another way" : "", is_new ? ", newly wrong" : ""));
  }
  const Json& results = report.at("results");
  const auto excused = std::count_if(results.begin(), results.end(), [&](const Json& result) {
    return is_wrong(result, report) && !fails_run(result, report);
  });
  lines[0] = fmt::format(
      "against the baseline ({}): {} changed, {} newly wrong, {} wrong as before, {} not run",
      string_at(baseline, "setting"), lines.size() - 1, newly_wrong, excused, absent);
  return lines;
}

}  // namespace crosswire
