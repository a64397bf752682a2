#include "harness/report/matrix.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/report/document.h"

namespace crosswire {

Json as_column(Json report, const std::vector<std::string>& folders) {
  for (Json& result : report.at("results")) {
    if (result_from(result).verdict < Verdict::kFail) {
      result["output"] = "";
      for (Json& finding : result.at("findings")) finding.erase("key_parts");
    }
    make_relative(result, folders);
  }
  return report;
}

void add_column(BuildReport column, std::vector<BuildReport>& columns) {
  const auto old = std::ranges::find(columns, column.name, &BuildReport::name);
  if (old == columns.end()) {
    columns.push_back(std::move(column));
    return;
  }
  Json& results = column.report.at("results");
  std::set<std::string> measured;
  for (const Json& result : results) measured.insert(result.at("case"));
  const bool is_usable = member(column.report, "obstacle").is_null();
  for (const Json& result : old->report.at("results")) {
    if (measured.contains(result.at("case"))) continue;
    for (const char* field : {"torch", "provider", "devices", "seed"}) {
      if (member(old->report, field) == member(column.report, field)) continue;
      throw UsageError(fmt::format("--keep: its other results on {} have {} {}, so {}", column.name,
                                   field, member(old->report, field).dump(),
                                   is_usable
                                       ? "new ones must too"
                                       : "they cannot stand beside a build that is unusable now"));
    }
    results.push_back(result);
  }
  auto& rows = results.get_ref<Json::array_t&>();
  std::ranges::stable_sort(rows, {}, [](const Json& result) { return string_at(result, "case"); });
  *old = std::move(column);
}

std::vector<std::vector<std::string>> matrix_rows(const Json& report) {
  std::vector<std::vector<std::string>> rows = {{"Case"}};
  std::map<std::string, size_t> columns;
  for (const Json& build : report.at("builds")) {
    columns[build.at("name")] = rows[0].size();
    rows[0].push_back(build.at("name"));
  }
  std::map<std::string, std::vector<std::string>> by_case;
  for (const Json& result : report.at("results")) {
    std::vector<std::string>& row = by_case[result.at("case")];
    row.resize(rows[0].size());
    row[0] = result.at("case");
    const std::string word =
        member(result, "intended") == true ? "intended" : string_at(result, "verdict");
    std::string& cell = row.at(columns.at(result.at("build")));
    if (!contains(cell, word)) cell += (cell.empty() ? "" : "/") + word;
  }
  for (auto& [id, row] : by_case) rows.push_back(std::move(row));
  return rows;
}

std::string format_matrix(const Json& report) {
  const auto rows = matrix_rows(report);
  std::vector<size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) line += fmt::format("{:<{}} ", row[i], widths[i]);
    text += printable(trim(line)) + '\n';
  }
  return text;
}

}  // namespace crosswire
