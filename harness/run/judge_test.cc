#include "harness/run/judge.h"

#include <gtest/gtest.h>

#include "harness/report/document.h"

namespace crosswire {
namespace {

using Status = Outcome::Status;

struct Judge : testing::Test {
  Judge() {
    const Signature signature{"got cuda:0", "cache-key-collision", "FXGraphCache"};
    subject.header.known = {{{"torch", VersionRange(">=2.6,<2.7")}, signature}};
    fault = {"a-fault", VersionRange(), signature};
    use_torch("2.6.0");
  }

  void use_torch(const char* version) { python.packages["torch"] = python.torch_version = version; }

  static Outcome outcome(Status status, const char* message = "", const char* layer = nullptr) {
    Outcome made;
    made.status = status;
    made.message = message;
    if (layer) made.findings = {{kCacheKeyCollision, Severity::kError, "", {}, {{"layer", layer}}}};
    return made;
  }

  Verdict verdict(const Outcome& of) const { return judge(subject, python, of).verdict; }

  Case subject;
  Fault fault;
  Python python;
  Outcome recorded = outcome(Status::kFailed, "got cuda:0", "FXGraphCache");
};

TEST_F(Judge, WithNoLaunchCheckAForeignLaunchIsNotFixed) {
  subject.header.known[0].signature = {"was launched", "foreign-launch", ""};
  Outcome passed = outcome(Status::kPassed);
  EXPECT_EQ(verdict(passed), Verdict::kFixed);
  passed.unattached["launches"] = "too old";
  EXPECT_EQ(verdict(passed), Verdict::kSkip);
}

TEST_F(Judge, OnlyTheRecordedFailureOnARecordedReleaseIsKnown) {
  EXPECT_EQ(verdict(recorded), Verdict::kKnown);
  EXPECT_EQ(verdict(outcome(Status::kFailed, "wrong values", "FXGraphCache")), Verdict::kFail);
  EXPECT_EQ(verdict(outcome(Status::kFailed, "got cuda:0", "AOTAutogradCache")), Verdict::kFail);
  EXPECT_EQ(verdict(outcome(Status::kFailed, "got cuda:0")), Verdict::kFail);
  EXPECT_EQ(verdict(outcome(Status::kBroken, "got cuda:0", "FXGraphCache")), Verdict::kError);
  use_torch("2.7.1");
  EXPECT_EQ(verdict(recorded), Verdict::kFail);
}

TEST_F(Judge, APassIsFixedOnlyOnARecordedRelease) {
  EXPECT_EQ(verdict(outcome(Status::kPassed)), Verdict::kFixed);
  EXPECT_EQ(verdict(outcome(Status::kSkipped)), Verdict::kSkip);
  use_torch("2.7.1");
  EXPECT_EQ(verdict(outcome(Status::kPassed)), Verdict::kPass);
}

TEST_F(Judge, AFindingIsExcusedOnlyByTheProbeThatWouldHaveMadeIt) {
  Outcome unexplained = outcome(Status::kFailed, "got cuda:0");
  unexplained.unattached = {{"AOTAutogradCache", ""}};
  EXPECT_EQ(verdict(unexplained), Verdict::kFail);
  unexplained.unattached = {{"FXGraphCache", ""}};
  EXPECT_EQ(verdict(unexplained), Verdict::kKnown);
}

TEST_F(Judge, AFaultPassesOnlyIfItBringsTheDeclaredFailure) {
  EXPECT_EQ(judge_fault(subject, fault, recorded).verdict, Verdict::kPass);
  EXPECT_EQ(judge_fault(subject, fault, outcome(Status::kPassed)).verdict, Verdict::kFail);
  EXPECT_EQ(judge_fault(subject, fault, outcome(Status::kFailed, "other")).verdict, Verdict::kFail);
  EXPECT_EQ(judge_fault(subject, fault, outcome(Status::kBroken)).verdict, Verdict::kError);
}

TEST_F(Judge, AFaultProvesNothingUnlessTheCleanRunPasses) {
  const auto after = [&](Verdict verdict) -> std::optional<Verdict> {
    Result clean;
    clean.verdict = verdict;
    const auto refusal = refuse_fault(fault, python, clean);
    return refusal ? std::optional(refusal->verdict) : std::nullopt;
  };
  EXPECT_EQ(after(Verdict::kPass), std::nullopt);
  EXPECT_EQ(after(Verdict::kFixed), std::nullopt);
  EXPECT_EQ(after(Verdict::kKnown), Verdict::kSkip);
  EXPECT_EQ(after(Verdict::kSkip), Verdict::kSkip);
  EXPECT_EQ(after(Verdict::kFail), Verdict::kFail);
}

TEST(ExitCode, FollowsTheVerdicts) {
  using enum Verdict;
  const auto code = [](std::initializer_list<Verdict> verdicts, bool strict) {
    Report report;
    for (const Verdict verdict : verdicts) report.results.emplace_back().verdict = verdict;
    Json json = report_json(report);
    json["strict"] = strict;
    return exit_code_of(json);
  };
  EXPECT_EQ(code({kPass, kKnown, kFixed, kSkip}, false), 0);
  EXPECT_EQ(code({kPass}, true), 0);
  for (const Verdict verdict : {kKnown, kFixed, kSkip}) EXPECT_EQ(code({kPass, verdict}, true), 1);
  for (const Verdict verdict : {kFail, kError}) EXPECT_EQ(code({kSkip, verdict}, false), 1);
  EXPECT_EQ(code({kSkip, kSkip}, false), 125);
  EXPECT_EQ(code({}, false), 125);
  EXPECT_EQ(code({}, true), 125);
}

}  // namespace
}  // namespace crosswire
