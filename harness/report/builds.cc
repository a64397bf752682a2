#include "harness/report/builds.h"

#include "harness/report/document.h"

namespace crosswire {

Json unusable_report(const std::vector<Case>& cases, const std::string& obstacle) {
  Report skipped;
  for (const Case& subject : cases) {
    Result& result = skipped.results.emplace_back();
    result.id = subject.id;
    result.verdict = Verdict::kSkip;
    result.message = obstacle;
  }
  Json report = report_json(skipped);
  for (const char* field :
       {"torch", "torch_build", "python", "provider", "provider_reason", "devices"}) {
    report[field] = nullptr;
  }
  report["obstacle"] = obstacle;
  return report;
}

Json join_builds(const std::vector<BuildReport>& builds) {
  Json joined = unusable_report({}, "");
  Json columns = Json::array();
  Json results = Json::array();
  for (const BuildReport& build : builds) {
    Json setting = build.report;
    for (Json& result : setting.at("results")) {
      result["build"] = build.name;
      results.push_back(std::move(result));
    }
    for (const char* field : {"schema", "results", "summary", "interrupted"}) setting.erase(field);
    if (member(setting, "obstacle").is_null()) joined.update(setting);
    setting["name"] = build.name;
    columns.push_back(std::move(setting));
  }
  joined.erase("obstacle");
  joined.erase("name");
  joined["builds"] = std::move(columns);
  joined["results"] = std::move(results);
  recount(joined);
  return joined;
}

std::vector<BuildReport> split_builds(const Json& joined) {
  std::vector<BuildReport> builds;
  for (Json report : member(joined, "builds")) {
    const std::string name = report.at("name");
    report["results"] = Json::array();
    for (const Json& result : joined.at("results")) {
      if (member(result, "build") == name) report["results"].push_back(result);
    }
    builds.push_back({name, std::move(report)});
  }
  return builds;
}

}  // namespace crosswire
