#include "harness/bisect/search.h"

#include <gmock/gmock.h>

#include <bit>
#include <string>

#include "config.h"
#include "harness/base/files.h"
#include "harness/bisect/answer.h"
#include "harness/report/document.h"

namespace crosswire::bisect {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using enum Change::Kind;

// A letter for each build: . passes, ? cannot be judged, and any other fails in its own way.
Step observed(char letter) {
  Report report;
  Result& result = report.results.emplace_back();
  result.verdict = letter == '.'   ? Verdict::kPass
                   : letter == '?' ? Verdict::kError
                                   : Verdict::kFail;
  result.message = std::string("Error: ") + letter;
  return {report_json(report), {}};
}

Bisection searched(const std::string& truth, const std::string& signature = "") {
  Bisection bisection{"it", "", signature, {}, {}};
  for (size_t i = 0; i < truth.size(); ++i)
    bisection.builds.push_back("2." + std::to_string(i) + ".0");
  for (auto next = next_points(bisection.points()); !next.empty();
       next = next_points(bisection.points())) {
    const bool is_new =
        bisection.steps.emplace(bisection.builds[next[0]], observed(truth[next[0]])).second;
    if (!is_new) throw std::logic_error("a build was tried twice");
  }
  return bisection;
}

std::vector<Change> changes(const std::string& truth, const std::string& signature = "") {
  return changes_in(searched(truth, signature).points());
}

TEST(Bisect, FindsEveryBoundaryInLogarithmicSteps) {
  for (size_t size = 2; size <= 20; ++size) {
    for (size_t first = 1; first < size; ++first) {
      const std::string rest(size - first, '.');
      const Bisection fixed = searched(std::string(first, 'A') + rest);
      EXPECT_THAT(changes_in(fixed.points()), ElementsAre(Change{first - 1, first, kFixed}));
      EXPECT_LE(fixed.steps.size(), 2 + std::bit_width(size - 2));
      EXPECT_THAT(changes(rest + std::string(first, 'A')),
                  ElementsAre(Change{rest.size() - 1, rest.size(), kBroken}));
    }
  }
}

TEST(Bisect, ForecastsTheNextBuild) {
  Points points(9);
  const auto after_the_ends = forecast(points, {0, 8}).value_or(Forecast{});
  EXPECT_EQ(after_the_ends.point, 4);
  EXPECT_TRUE(after_the_ends.is_certain);
  points[0].state = Point::State::kPassed;
  points[8].state = Point::State::kFailed;
  const auto after_the_middle = forecast(points, {4}).value_or(Forecast{});
  EXPECT_THAT(after_the_middle.point, testing::AnyOf(2, 6));
  EXPECT_FALSE(after_the_middle.is_certain);
  EXPECT_FALSE(forecast(Points(2), {0, 1}));
}

TEST(Bisect, ScansWhenTheEndsAgree) {
  EXPECT_THAT(changes("......A."), ElementsAre(Change{5, 6, kBroken}, Change{6, 7, kFixed}));
  EXPECT_THAT(changes("A.AAAAAA"), ElementsAre(Change{0, 1, kFixed}, Change{1, 2, kBroken}));
  EXPECT_EQ(searched("......").steps.size(), 6);
  EXPECT_THAT(changes("AAAAAA"), ElementsAre());
}

TEST(Bisect, TriesAgainTheCondaSideOfAChangeBetweenPackagers) {
  const Change change{3, 4, Change::Kind::kFixed};
  EXPECT_EQ(odd_one_out(change, "conda-forge", "wheel"), 3);
  EXPECT_EQ(odd_one_out(change, "wheel", "conda-forge"), 4);
  EXPECT_EQ(odd_one_out(change, "wheel", "wheel"), std::nullopt);
  EXPECT_EQ(odd_one_out(change, "conda-forge", ""), std::nullopt);
}

TEST(Bisect, ResumesFromAJournalOfTheFirstRelease) {
  const Steps steps =
      read_journal(std::filesystem::path(config::kSourceRoot) / "ci/tests/stored/journal-1.json");
  ASSERT_EQ(steps.size(), 1);
  const Step& step = steps.at("2.6.0");
  EXPECT_EQ(behaviour_in(step, "").symptom.cause, "guard-missing");
  EXPECT_FALSE(step.evidence.guards.empty() || step.evidence.switches.empty());
}

TEST(Bisect, StepsAroundWhatCannotTell) {
  EXPECT_THAT(changes("?AA??..?"), ElementsAre(Change{2, 5, kFixed}));
  EXPECT_THAT(changes("AABBB.."), ElementsAre(Change{1, 5, kFixed}));
  EXPECT_THAT(changes("..BBBAA"), ElementsAre(Change{1, 5, kBroken}));
  EXPECT_THAT(changes("????"), ElementsAre());
  const Json answer = report_of(searched("AB?.")).at("bisect");
  EXPECT_EQ(answer["answer"], "it was fixed after 2.0.0, and by 2.3.0 (2.1.0, 2.2.0 cannot tell)");
  EXPECT_EQ(answer["steps"][1]["outcome"], "fails in another way: Error: B");
  EXPECT_EQ(answer["compare"], "https://github.com/pytorch/pytorch/compare/v2.0.0...v2.3.0");
}

TEST(Bisect, ShowsWhereASymptomChanges) {
  EXPECT_THAT(changes("AAABBC"), ElementsAre(Change{2, 3, kChanged}, Change{4, 5, kChanged}));
}

TEST(Bisect, FollowsTheUsersSignature) {
  EXPECT_THAT(changes("A.BB..", "r: B"), ElementsAre(Change{1, 2, kBroken}, Change{3, 4, kFixed}));
  EXPECT_THAT(changes("..??", "r: ?"), ElementsAre(Change{1, 2, kBroken}));
  EXPECT_THAT(string_at(report_of(searched("A..", "r: B"))["bisect"], "answer"),
              HasSubstr("lacks that signature"));
}

TEST(Bisect, TakesACachedBuildNearTheMiddle) {
  Points points(11, {Point::State::kUntried, 0, 2});
  points.front().state = Point::State::kFailed;
  points.back().state = Point::State::kPassed;
  EXPECT_THAT(next_points(points), ElementsAre(5));
  EXPECT_EQ(steps_left(points), 4);
  points[1].cost = points[6].cost = 0;
  EXPECT_THAT(next_points(points), ElementsAre(6));
}

TEST(Bisect, OneFailureAmongRepeatsCounts) {
  Step flaky = observed('.');
  for (const char letter : {'A', '?'})
    flaky.report["results"].push_back(observed(letter).report["results"][0]);
  EXPECT_EQ(behaviour_in(flaky, "").detail, "Error: A (1 of 3 runs)");
  flaky.report["results"].erase(1);
  EXPECT_EQ(behaviour_in(flaky, "").state, Point::State::kUnjudged);
}

TEST(Bisect, ExplainsByWhatChangedInTheEvidence) {
  Bisection bisection = searched("A.");
  bisection.steps["2.0.0"].evidence = {{{"FX", {"gm"}}}, {"GRAD_MODE"}, {{"use_cache", false}}};
  bisection.steps["2.1.0"].evidence = {{{"FX", {"gm", "device_index", "seed"}}, {"AOT", {}}},
                                       {"GRAD_MODE", "DEVICE"},
                                       {{"use_cache", true}}};
  const Json answer = report_of(bisection)["bisect"];
  EXPECT_EQ(answer["evidence"],
            Json({"FX's key gained device_index", "AOT is now used", "a guard appeared: DEVICE",
                  "use_cache flipped to True", "a failure went: Error: A"}));
  EXPECT_EQ(answer["other_evidence"], Json({"FX's key gained seed"}));
}

TEST(Journal, OfFormat1IsReadAndABrokenOneIsNot) {
  const TemporaryFolder folder;
  const fs::path file = folder.path() / "journal.json";
  write_file(file, R"({"format": 1, "steps": {"2.6.0": {
      "report": {"results": [{"case": "x", "verdict": "fail", "message": "Error"}]},
      "evidence": {"keys": {"FX": ["gm"]}, "guards": [], "switches": {}}}}})");
  write_journal(file, read_journal(file));
  EXPECT_THAT(read_journal(file).at("2.6.0").evidence.keys.at("FX"), ElementsAre("gm"));
  write_file(file, read_file(file).substr(0, 60));
  EXPECT_TRUE(read_journal(file).empty());
}

}  // namespace
}  // namespace crosswire::bisect
