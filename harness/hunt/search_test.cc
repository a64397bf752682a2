#include "harness/hunt/search.h"

#include <gmock/gmock.h>

#include <algorithm>

namespace crosswire::hunt {
namespace {

TEST(Hunt, ASeedGivesTheSameValidTrials) {
  EXPECT_EQ(generate(7, 100), generate(7, 100));
  EXPECT_NE(generate(7, 100), generate(8, 100));
  for (const Trial& trial : generate(7, 400)) {
    ASSERT_TRUE(is_valid(trial));
    EXPECT_TRUE(std::ranges::all_of(simplifications(trial), is_valid));
  }
}

TEST(Hunt, GroupsByCauseShrinksAndLeavesOutWhatOneDeviceShowsToo) {
  const auto execute = [](const Trial& trial, int second) {
    const auto has = [&](Step step) { return std::ranges::count(trial.steps, step) > 0; };
    Outcome outcome;
    outcome.status = has(Step::kSine) || (has(Step::kDropout) && second == 1)
                         ? Outcome::Status::kFailed
                         : Outcome::Status::kPassed;
    outcome.message = "wrong by " + std::to_string(trial.steps.size());
    return outcome;
  };
  const Haul haul = search(generate(0, 200), {execute, [](const std::string&) {}, 2});
  EXPECT_GT(haul.unrelated, 0);
  EXPECT_EQ(haul.passed + haul.failed + haul.unrelated, 200);
  ASSERT_EQ(haul.groups.size(), 1);
  EXPECT_EQ(haul.groups[0].trials, haul.failed);
  EXPECT_THAT(haul.groups[0].smallest.steps, testing::ElementsAre(Step::kDropout));
  EXPECT_EQ(haul.groups[0].smallest.history, History::kOneCall);
}

}  // namespace
}  // namespace crosswire::hunt
