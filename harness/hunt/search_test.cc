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
    Result result;
    result.verdict =
        has(Step::kSine) || (has(Step::kDropout) && second == 1) ? Verdict::kFail : Verdict::kPass;
    result.message = "wrong by " + std::to_string(trial.steps.size());
    return result;
  };
  const Summary summary = search(generate(0, 200), {execute, [](const std::string&) {}, 2});
  EXPECT_GT(summary.unrelated, 0);
  EXPECT_EQ(summary.passed + summary.failed + summary.unrelated, 200);
  ASSERT_EQ(summary.groups.size(), 1);
  EXPECT_EQ(summary.groups[0].trials, summary.failed);
  EXPECT_THAT(summary.groups[0].smallest.steps, testing::ElementsAre(Step::kDropout));
  EXPECT_EQ(summary.groups[0].smallest.history, History::kOneCall);
}

}  // namespace
}  // namespace crosswire::hunt
