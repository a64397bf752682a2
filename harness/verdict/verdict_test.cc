#include "harness/verdict/verdict.h"

#include <gmock/gmock.h>

#include "harness/trace/testing.h"
#include "harness/verdict/symptom.h"

namespace crosswire {
namespace {

using testing::HasSubstr;

constexpr auto kExited = Ending::Kind::kExited;

events::Exception raised(const char* message, events::Scope scope = events::Scope::kProcess) {
  return {scope, "AssertionError", message};
}

events::GraphMisplaced stale_graph(const char* location = "a.py:3") {
  return {
      .follows_current = true, .traced = {0}, .expected = {1}, .actual = {0}, .location = location};
}

struct Decide : testing::Test {
  // The program has used cuda:0.
  Decision of(std::vector<AnyEvent> list, Ending ending = {kExited}) {
    list.insert(list.begin(), events::DeviceUsed{{0}});
    const Trace trace = trace_of(list, std::move(ending));
    findings = diagnose(trace);
    return decide(trace, findings, policy);
  }

  void expect_known(const char* message, const char* finding = "") {
    policy.known = {{{"torch", VersionRange()}, {message, finding, ""}}};
  }

  Policy policy;
  Findings findings;
};

TEST_F(Decide, AnErrorFindingFailsUnlessTheHeaderAllowsIt) {
  EXPECT_EQ(of({stale_graph()}).verdict, Verdict::kFail);
  EXPECT_EQ(of({stale_graph()}, {Ending::Kind::kInterrupted}).verdict, Verdict::kFail);
  policy.allowed_findings = {"guard-missing"};
  EXPECT_EQ(of({stale_graph()}).verdict, Verdict::kPass);
}

TEST_F(Decide, AGapMakesASkipOfWhatFollowsItAndOfNothingElse) {
  const events::Gap gap{"graphs"};
  EXPECT_EQ(of({gap}).verdict, Verdict::kSkip);
  EXPECT_EQ(of({gap, stale_graph(), raised("x")}, {kExited, 1}).verdict, Verdict::kSkip);
  EXPECT_EQ(of({gap}, {Ending::Kind::kTimedOut}).verdict, Verdict::kSkip);
  EXPECT_EQ(of({stale_graph(), gap}).verdict, Verdict::kFail);
  EXPECT_EQ(of({raised("x", events::Scope::kTest), gap}, {kExited, 1}).verdict, Verdict::kFail);
}

TEST_F(Decide, AnErrorThatAProvidersLimitExplainsIsASkip) {
  const events::Limit limit{"static runtimes", "invalid device"};
  EXPECT_EQ(of({limit, raised("invalid device ordinal")}, {kExited, 1}).verdict, Verdict::kSkip);
  EXPECT_EQ(of({limit}, {kExited, 1, "invalid device ordinal"}).verdict, Verdict::kSkip);
  EXPECT_EQ(of({limit, raised("wrong values")}, {kExited, 1}).verdict, Verdict::kFail);
}

TEST_F(Decide, ABlindProbeSpoilsAPassOnlyIfTheProgramNeededIt) {
  const events::ProbeBlind blind{"FXGraphCache", "moved"};
  EXPECT_EQ(of({blind}).verdict, Verdict::kPass);
  EXPECT_EQ(of({blind, events::GraphCompiled()}).verdict, Verdict::kSkip);
  EXPECT_EQ(of({events::ProbeBlind{"dispatcher", "moved"}}).verdict, Verdict::kSkip);
  EXPECT_EQ(of({blind, events::GraphCompiled(), raised("x")}, {kExited, 1}).verdict,
            Verdict::kFail);
}

TEST_F(Decide, OnlyASkipForWantOfDevicesSpoilsAPass) {
  const auto with = [&](const char* reason, const char* condition = "", int device = 0) {
    return of({events::TestPassed(), events::DeviceUsed{{device}},
               events::TestSkipped{"unittest", "t", reason, condition}});
  };
  for (const char* reason : {"needs 4 GPUs", "Need at least 4 CUDA devices", "requires 4+ gpus"}) {
    EXPECT_THAT(with(reason).message, HasSubstr("--count 4 would run it")) << reason;
  }
  EXPECT_THAT(with("no", "torch.cuda.device_count() <= 2").message, HasSubstr("--count 3"));
  EXPECT_EQ(with("test requires multiple GPUs").verdict, Verdict::kSkip);
  EXPECT_EQ(with("needs 4 GPUs", "", /*device=*/1).verdict, Verdict::kPass);
  for (const char* reason : {"needs scipy", "flash attention does not fit this GPU", "slow"}) {
    EXPECT_EQ(with(reason).verdict, Verdict::kPass) << reason;
  }
}

TEST_F(Decide, OfRanksThatRanTogetherTheFirstToFailIsTheCause) {
  const auto started = [](int pid) {
    return from(pid, events::ProcessStarted{{kMain}, "train.py"});
  };
  const events::Exception relay{.type = "ChildFailedError", .is_childs_failure = true};
  const Decision decision =
      of({started(2), from(2, raised("an earlier trial")), started(3), started(4),
          from(4, raised("the cause")), from(3, raised("lost its peer")), relay},
         {kExited, 1});
  EXPECT_EQ(decision.message, "AssertionError: the cause");
}

TEST_F(Decide, AThreadsErrorCountsInAnyProcessThatUsedADevice) {
  const Event error = from(2, raised("x", events::Scope::kThread));
  EXPECT_EQ(of({error}).verdict, Verdict::kPass);
  EXPECT_EQ(of({from(2, events::DeviceUsed{{1}}), error}).verdict, Verdict::kFail);
}

TEST_F(Decide, OnlyTheRecordedFailureIsKnown) {
  expect_known("got cuda:0", "guard-missing");
  EXPECT_EQ(of({stale_graph(), raised("got cuda:0")}).verdict, Verdict::kKnown);
  EXPECT_EQ(of({stale_graph(), raised("wrong values")}).verdict, Verdict::kFail);
  EXPECT_EQ(of({raised("got cuda:0")}).verdict, Verdict::kFail);
  EXPECT_EQ(of({events::ProbeBlind{"graphs"}, raised("got cuda:0")}).verdict, Verdict::kSkip);
  EXPECT_EQ(of({}).verdict, Verdict::kFixed);
}

TEST_F(Decide, ASignatureMayQuoteAFindingThatIsNotTheFirst) {
  expect_known("with memory of cuda:1", "foreign-launch");
  EXPECT_EQ(of({stale_graph(), events::LaunchCrossed{.device = {0}, .owner = {1}}}).verdict,
            Verdict::kKnown);
}

TEST_F(Decide, AHangCanBeKnown) {
  EXPECT_EQ(of({}, {Ending::Kind::kTimedOut}).verdict, Verdict::kError);
  expect_known("timed out");
  EXPECT_EQ(of({}, {Ending::Kind::kTimedOut}).verdict, Verdict::kKnown);
  EXPECT_EQ(of({}, {Ending::Kind::kSignalled, 11}).verdict, Verdict::kError);
}

TEST_F(Decide, AFaultPassesOnlyIfItBringsTheDeclaredFailure) {
  policy.fault = {"got cuda:0", "", ""};
  EXPECT_EQ(of({raised("got cuda:0")}).verdict, Verdict::kPass);
  EXPECT_EQ(of({}).verdict, Verdict::kFail);
  EXPECT_EQ(of({raised("other")}).verdict, Verdict::kFail);
  EXPECT_EQ(of({raised("got cuda:0", events::Scope::kSetUp)}).verdict, Verdict::kError);
}

TEST_F(Decide, ABaselineCoversWhatItRecordedAndNoMore) {
  const auto failed_test = [](const char* name) {
    return events::Exception{.scope = events::Scope::kTest, .type = "AssertionError", .test = name};
  };
  const Decision then = of({stale_graph(), failed_test("a")}, {kExited, 1});
  const Findings findings_then = findings;
  const auto is_covered = [&](const std::vector<AnyEvent>& list) {
    const Decision now = of(list, {kExited, 1});
    return is_covered_by(now, findings, then, findings_then);
  };
  EXPECT_TRUE(is_covered({stale_graph("a.py:9"), failed_test("a")}));
  EXPECT_TRUE(is_covered({failed_test("a")}));
  EXPECT_FALSE(is_covered({stale_graph(), stale_graph("a.py:9"), failed_test("a")}));
  EXPECT_FALSE(is_covered({stale_graph(), failed_test("a"), failed_test("b")}));
  EXPECT_FALSE(is_covered({stale_graph(), raised("new")}));
}

TEST(ExitCode, FollowsTheVerdicts) {
  using enum Verdict;
  const Gate strict{.strict = true};
  EXPECT_EQ(exit_code_for({{kPass}, {kKnown}, {kFixed}, {kSkip}}), 0);
  for (const Verdict verdict : {kKnown, kFixed, kSkip})
    EXPECT_EQ(exit_code_for({{kPass}, {verdict}}, strict), 1);
  for (const Verdict verdict : {kFail, kError}) EXPECT_EQ(exit_code_for({{kSkip}, {verdict}}), 1);
  EXPECT_EQ(exit_code_for({{kFail, /*is_in_baseline=*/true}}), 0);
  EXPECT_EQ(exit_code_for({{kSkip}, {kSkip}}), 125);
  EXPECT_EQ(exit_code_for({}, strict), 125);
}

}  // namespace
}  // namespace crosswire
