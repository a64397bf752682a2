#include "harness/bisect/journal.h"

#include <fmt/format.h>

#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/report/document.h"

namespace crosswire::bisect {
namespace {

constexpr int kJournalFormat = 1;

}  // namespace

Steps read_journal(const fs::path& file) {
  if (!fs::exists(file)) return {};
  try {
    const Json journal = Json::parse(read_file(file));
    if (journal.at("format") != kJournalFormat)
      throw std::invalid_argument("a later crosswire wrote it");
    Steps steps;
    for (const auto& entry : journal.at("steps").items()) {
      const Step step{entry.value().at("report"), nlohmann::json(entry.value().at("evidence"))};
      behaviour_in(step, "");
      steps[entry.key()] = step;
    }
    return steps;
  } catch (const std::exception& error) {
    fmt::print(stderr, "crosswire: starting afresh, as {} cannot be read: {}\n", file.string(),
               printable(error.what()));
    return {};
  }
}

void write_journal(const fs::path& file, const Steps& steps) {
  Json entries = Json::object();
  for (const auto& [name, step] : steps) {
    if (!member(step.report, "obstacle").is_null()) continue;
    entries[name] = {{"report", step.report}, {"evidence", Json(nlohmann::json(step.evidence))}};
  }
  fs::create_directories(file.parent_path());
  write_file(file, serialised({{"format", kJournalFormat}, {"steps", entries}}));
}

}  // namespace crosswire::bisect
