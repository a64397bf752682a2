#include "harness/fuzz/properties.h"

#include <gtest/gtest.h>

#include <random>

#include "config.h"
#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/catalog/catalog.h"

namespace crosswire::fuzz {
namespace {

// Seeded, so that a failure repeats.
class Mutator {
 public:
  size_t below(size_t count) { return random_() % count; }

  // Near its start, where a header is.
  std::string damaged(std::string text) {
    const size_t at = below(std::min<size_t>(text.size(), 800));
    const std::vector<std::string> pieces = {
        "", "\n", "\"", "[", "]", "{", "=", "#", "\r", "\xff", std::string(1, '\0'), "-1", "1e999"};
    return text.replace(at, below(4), pieces[below(std::size(pieces))]);
  }

  // Gives one value, at any depth, another type.
  void retype(nlohmann::json& value) {
    if (value.is_structured() && !value.empty() && below(8) != 0) {
      retype(*std::next(value.begin(), static_cast<std::ptrdiff_t>(below(value.size()))));
      return;
    }
    static const auto kValues =
        nlohmann::json::parse(R"([null, true, -1, 1e300, "", "cuda:", [], [[0]], {}, {"a": {}}])");
    value = kValues[below(kValues.size())];
  }

 private:
  std::mt19937 random_{0};  // NOLINT(bugprone-random-generator-seed)
};

TEST(Properties, ADamagedHeaderIsReadOrRefusedAtALine) {
  Mutator mutator;
  std::array<size_t, 2> counts = {};
  for (const Case& one : find_cases({fs::path(config::kSourceRoot) / "cases"})) {
    const std::string text = read_file(one.path);
    for (int round = 0; round < 30; ++round) {
      const std::string damaged = mutator.damaged(text);
      ASSERT_NO_THROW(++counts.at(check_header(damaged) ? 1 : 0)) << damaged;
    }
  }
  EXPECT_GT(std::ranges::min(counts), 100U) << "both outcomes must have been tried";
}

TEST(Properties, EventsWithFieldsOfAnyTypeAreRefusedOrJudged) {
  const std::string log = read_file(fs::path(config::kSourceRoot) / "harness/fuzz/events.jsonl");
  ASSERT_GE(check_events(log), 5U);
  Mutator mutator;
  for (int round = 0; round < 500; ++round) {
    std::string damaged;
    for (const std::string_view line : split(trim(log), '\n')) {
      auto event = nlohmann::json::parse(line);
      if (mutator.below(40) == 0) mutator.retype(event);
      damaged += event.dump() + '\n';
    }
    ASSERT_NO_THROW(check_events(damaged)) << damaged;
  }
}

TEST(Properties, AnEventNestedWithoutEndIsRefused) {
  const std::string nested = std::string(1'000'000, '[') + std::string(1'000'000, ']');
  EXPECT_THROW(
      parse_event(R"({"event": "switches", "process": 1, "thread": 1, "values": )" + nested + '}'),
      LogError);
}

}  // namespace
}  // namespace crosswire::fuzz
