#include "harness/report/json_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "harness/base/text.h"

namespace crosswire {
namespace {

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json finding_json(const Finding& finding) {
  Json json = {{"kind", finding.kind},
               {"severity", finding.severity == Severity::kError ? "error" : "note"},
               {"message", finding.message}};
  json.update(finding.facts);
  json["location"] = text_or_null(finding.location);
  json["details"] = finding.details;
  if (!finding.ranks.empty()) json["ranks"] = finding.ranks;
  json["steps"] = Json::array();
  for (const Step& step : finding.steps) {
    json["steps"].push_back(
        {{"device", step.device}, {"text", step.text}, {"wrong", step.is_wrong}});
  }
  return json;
}

Json ranks_json(const Activity& activity) {
  Json ranks = Json::array();
  for (const auto& [place, rank] : activity.ranks) {
    Json json = {{"rank", place.first},
                 {"node", place.second},
                 {"devices", Json::array()},
                 {"peak_memory", Json::array()},
                 {"collectives", rank.collectives ? Json(*rank.collectives) : Json()},
                 {"last_calls", Json::array()}};
    for (const int index : rank.devices) json["devices"].push_back(events::Device{index}.str());
    for (const auto& [index, bytes] : rank.peak_bytes) {
      json["peak_memory"].push_back({{"device", events::Device{index}.str()}, {"bytes", bytes}});
    }
    for (const events::Call& call : rank.last_calls) {
      json["last_calls"].push_back(
          {{"call", call.text}, {"location", text_or_null(call.location)}});
    }
    ranks.push_back(std::move(json));
  }
  return ranks;
}

}  // namespace

std::string serialised(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string serialised_by_rows(const Json& report) {
  const auto line = [](const Json& json) { return std::string(trim(serialised(json, -1))); };
  std::vector<std::string> fields;
  for (const auto& field : report.items()) {
    std::string value = line(field.value());
    if (field.key() == "builds" || field.key() == "results") {
      std::vector<std::string> rows;
      for (const Json& row : field.value()) rows.push_back(line(row));
      value = fmt::format("[\n    {}\n  ]", fmt::join(rows, ",\n    "));
    }
    fields.push_back(fmt::format("  {}: {}", line(field.key()), value));
  }
  return fmt::format("{{\n{}\n}}\n", fmt::join(fields, ",\n"));
}

Json result_json(const Result& result) {
  Json findings = Json::array();
  for (const Finding& finding : result.findings) findings.push_back(finding_json(finding));
  return {{"case", result.id},
          {"verdict", name_of(result.verdict)},
          {"seconds", std::round(result.seconds * 1000) / 1000},
          {"fault", result.fault ? Json(*result.fault) : Json()},
          {"message", text_or_null(result.message)},
          {"location", text_or_null(result.location)},
          {"explanation", text_or_null(result.explanation)},
          {"intended", result.intended},
          {"findings", findings},
          {"failures", result.failures},
          {"tests_skipped", result.activity.skipped_tests},
          {"devices_used", result.activity.device_names()},
          {"device_identities", result.activity.identities},
          {"graphs", result.activity.graphs},
          {"ranks", ranks_json(result.activity)},
          {"rerun", result.rerun},
          {"output", result.output}};
}

Json report_json(const Report& report) {
  Json json = {{"schema", kReportSchema},
               {"torch", report.torch},
               {"torch_build",
                {{"commit", text_or_null(report.torch_commit)},
                 {"cuda", text_or_null(report.torch_cuda)},
                 {"packager", text_or_null(report.packager)}}},
               {"python", report.python},
               {"provider", report.provider.name},
               {"provider_reason", report.provider.reason},
               {"gpus", Json::array()},
               {"devices", report.devices},
               {"seed", report.seed ? Json(*report.seed) : Json()},
               {"interrupted", report.interrupted},
               {"unattached_probes", Json::array()},
               {"summary", Json::object()},
               {"results", Json::array()}};
  for (const Gpu& gpu : report.provider.gpus) json["gpus"].push_back(gpu.name);
  for (const auto& [probe, reason] : blind_probes(report)) {
    json["unattached_probes"].push_back({{"probe", probe}, {"reason", reason}});
  }
  for (const Verdict verdict : kVerdicts)
    json["summary"][name_of(verdict)] = count_of(report, verdict);
  for (const Result& result : report.results) json["results"].push_back(result_json(result));
  return json;
}

Json cases_json(const std::vector<Case>& cases) {
  Json json = {{"schema", kReportSchema}, {"cases", Json::array()}};
  for (const Case& listed : cases) {
    Json faults = Json::array();
    for (const Fault& fault : listed.header.faults) faults.push_back(fault.name);
    json["cases"].push_back({{"case", listed.id},
                             {"path", listed.path.string()},
                             {"summary", listed.header.summary},
                             {"links", listed.header.links},
                             {"devices", listed.header.devices},
                             {"faults", faults},
                             {"defect", text_or_null(listed.defect)}});
  }
  return json;
}

}  // namespace crosswire
