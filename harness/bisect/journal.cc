#include "harness/bisect/journal.h"

#include <fmt/format.h>

#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/report/document.h"

namespace crosswire::bisect {
namespace {

constexpr int kJournalFormat = 1;

}  // namespace

Observations read_journal(const fs::path& file) {
  if (!fs::exists(file)) return {};
  try {
    const Json journal = Json::parse(read_file(file));
    if (journal.at("format") != kJournalFormat)
      throw std::invalid_argument("a later crosswire wrote it");
    Observations observations;
    for (const auto& step : journal.at("steps").items()) {
      const Observation observation{step.value().at("report"),
                                    nlohmann::json(step.value().at("evidence"))};
      read_observation(observation, "");
      observations[step.key()] = observation;
    }
    return observations;
  } catch (const std::exception& error) {
    fmt::print(stderr, "crosswire: starting afresh, as {} cannot be read: {}\n", file.string(),
               printable(error.what()));
    return {};
  }
}

void write_journal(const fs::path& file, const Observations& observations) {
  Json steps = Json::object();
  for (const auto& [name, observation] : observations) {
    if (!member(observation.report, "obstacle").is_null()) continue;
    steps[name] = {{"report", observation.report},
                   {"evidence", Json(nlohmann::json(observation.evidence))}};
  }
  fs::create_directories(file.parent_path());
  write_file(file, serialised({{"format", kJournalFormat}, {"steps", steps}}));
}

}  // namespace crosswire::bisect
