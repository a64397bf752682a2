#include "harness/diagnose/diagnose.h"

#include <gmock/gmock.h>

#include "harness/trace/testing.h"

namespace crosswire {
namespace {

std::vector<AnyEvent> write_then_hit(std::initializer_list<const char*> layers) {
  std::vector<AnyEvent> list;
  for (const char* layer : layers) {
    events::CacheUsed use{layer, "k", false, {{"the current device index", "cuda:0"}}, "first"};
    list.emplace_back(use);
    list.emplace_back(
        events::CacheUsed{layer, "k", true, {{"the current device index", "cuda:1"}}, "second"});
  }
  return list;
}

events::GraphMisplaced misplaced(const char* compile, int traced) {
  return {.compile = compile,
          .follows_current = true,
          .traced = {traced},
          .expected = {1},
          .actual = {0}};
}

events::OperatorFailed failed_operator(const char* name) {
  return {.op = name, .arguments = {{"self", {0}}, {"other", {1}}}, .raised_at = "a.py:3"};
}

TEST(Diagnose, ADeadlockIsNamedThoughARankWasKilledBeforeItsLastWord) {
  const events::Call send{.text = "send of 4 float32"};
  const auto findings_if_blocked = [&](std::vector<events::BlockedRank> blocked) {
    const auto of_rank = [](int rank, events::Body body) {
      return Event{{.process = 10 + rank, .rank = rank}, std::move(body)};
    };
    return diagnose(trace_of({of_rank(0, events::JobJoined{.job = "j"}),
                              of_rank(1, events::JobJoined{.job = "j"}),
                              of_rank(0, events::Deadlock{"j", std::move(blocked)}),
                              of_rank(0, events::RankSummary{.job = "j"})}));
  };
  EXPECT_EQ(findings_if_blocked({{0, send}, {1, send}}).at(0).message,
            "deadlock: every rank waits for another, in send");
  // It had died, and that is the cause.
  EXPECT_TRUE(findings_if_blocked({{0, send}}).empty());
}

TEST(Diagnose, AHitAcrossDevicesWithTheRightResultIsNoFinding) {
  EXPECT_TRUE(diagnose(trace_of(write_then_hit({"FXGraphCache"}))).empty());
}

TEST(Diagnose, TheFirstWrongLayerIsBlamedAloneForWhatDiffered) {
  auto list = write_then_hit({"FXGraphCache", "AOTAutogradCache"});
  list.emplace_back(misplaced("second", 1));
  const Findings findings = diagnose(trace_of(list));
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].layer(), "AOTAutogradCache");
  EXPECT_EQ(findings[0].facts["written_on"], "cuda:0");
  EXPECT_EQ(findings[0].facts["absent"], "the current device index");
}

TEST(Diagnose, AHitInAnotherCompilationIsNotBlamed) {
  auto list = write_then_hit({"FXGraphCache"});
  list.emplace_back(misplaced("third", 1));
  EXPECT_TRUE(diagnose(trace_of(list)).empty());
}

TEST(Diagnose, OneMissingGuardInTwoRanksIsOneFindingThatNamesBoth) {
  const auto in_rank = [](int rank) {
    return Event{{.process = 2 + rank, .rank = rank}, misplaced("first", 0)};
  };
  const Findings findings = diagnose(trace_of({in_rank(0), in_rank(1)}));
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].kind, "guard-missing");
  EXPECT_THAT(findings[0].ranks, testing::ElementsAre(0, 1));
  EXPECT_EQ(findings[0].steps.size(), 2);
}

TEST(Diagnose, AGapHidesOnlyWhatFollowsIt) {
  EXPECT_EQ(diagnose(trace_of({misplaced("first", 0), events::Gap()})).size(), 1);
  EXPECT_TRUE(diagnose(trace_of({events::Gap(), misplaced("first", 0)})).empty());
}

TEST(Diagnose, ACrossDeviceOperatorIsAnErrorOnlyIfItsOwnExceptionEscapes) {
  const auto severity_with = [](int line, const char* message) {
    const events::Exception exception{.message = message, .frames = {{"a.py", line}}};
    return diagnose(trace_of({failed_operator("aten::add.Tensor"), exception})).at(0).severity;
  };
  EXPECT_EQ(severity_with(3, "found cuda:0 and cuda:1"), Severity::kError);
  EXPECT_EQ(severity_with(30, "expected cuda:1"), Severity::kNote);
  EXPECT_EQ(severity_with(3, "division by zero"), Severity::kNote);
}

TEST(Diagnose, ACopyThatFailsIsNoCrossDeviceOperator) {
  EXPECT_TRUE(diagnose(trace_of({failed_operator("aten::copy_")})).empty());
}

TEST(Diagnose, AChildsFailureIsAFindingOnlyIfItUsedADeviceAndNobodyLooked) {
  const auto count = [](std::vector<AnyEvent> list) {
    list.insert(list.begin(),
                {from(3, events::ProcessStarted{{2, kMain}}), from(3, events::DeviceUsed{{0}})});
    return diagnose(trace_of(list)).size();
  };
  const Event crash = from(3, events::ProcessEnded{3, -11});
  EXPECT_EQ(count({crash}), 1);
  EXPECT_EQ(count({events::ProcessEnded{3, 0}}), 0);
  EXPECT_EQ(count({crash, events::EndingSeen{3}}), 0);
  EXPECT_EQ(count({events::EndingSeen{3, /*stopped=*/true}, events::ProcessEnded{3, -15}}), 0);
  EXPECT_EQ(count({crash, events::EndingSeen{3, /*stopped=*/true}}), 1);
  // Through a shell, which passes the status on or does not.
  EXPECT_EQ(count({crash, events::ProcessEnded{2, 139}, events::EndingSeen{2}}), 0);
  EXPECT_EQ(count({crash, events::ProcessEnded{2, 0}, events::EndingSeen{2}}), 1);
  EXPECT_TRUE(diagnose(trace_of({events::ProcessEnded{4, 1}})).empty());
}

}  // namespace
}  // namespace crosswire
