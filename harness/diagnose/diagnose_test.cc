#include "harness/diagnose/diagnose.h"

#include <gtest/gtest.h>

namespace crosswire {
namespace {

Event cache_event(const char* name, const char* layer, const char* current, const char* compile) {
  return {
      {"event", name}, {"layer", layer}, {"key", "k"}, {"current", current}, {"compile", compile}};
}

Events write_then_hit(std::initializer_list<const char*> layers) {
  Events events;
  for (const char* layer : layers) {
    events.push_back(cache_event("cache-write", layer, "cuda:0", "first"));
    events.push_back(cache_event("cache-hit", layer, "cuda:1", "second"));
  }
  return events;
}

Event misplaced(const char* compile, const char* traced) {
  return {{"event", "output-misplaced"}, {"compile", compile},   {"follows", "current"},
          {"traced_device", traced},     {"expected", "cuda:1"}, {"actual", "cuda:0"}};
}

Event failed_operator(const char* name) {
  return {{"event", "operator-failed"},
          {"operator", name},
          {"frame", "File \"a.py\", line 3,"},
          {"arguments",
           {{{"name", "self"}, {"device", "cuda:0"}}, {{"name", "other"}, {"device", "cuda:1"}}}}};
}

TEST(Diagnose, AHitAcrossDevicesWithTheRightResultIsNoFinding) {
  EXPECT_TRUE(diagnose(write_then_hit({"FXGraphCache"})).empty());
}

TEST(Diagnose, TheFirstWrongLayerIsBlamedAlone) {
  Events events = write_then_hit({"FXGraphCache", "AOTAutogradCache"});
  events.push_back(misplaced("second", "cuda:1"));
  const Findings findings = diagnose(events);
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].layer(), "AOTAutogradCache");
  EXPECT_EQ(findings[0].facts["written_on"], "cuda:0");
}

TEST(Diagnose, AHitInAnotherCompilationIsNotBlamed) {
  Events events = write_then_hit({"FXGraphCache"});
  events.push_back(misplaced("third", "cuda:1"));
  EXPECT_TRUE(diagnose(events).empty());
}

TEST(Diagnose, ReuseUnderAnotherDeviceIsAMissingGuard) {
  const Findings findings = diagnose({misplaced("first", "cuda:0"), misplaced("first", "cuda:0")});
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].kind, kGuardMissing);
}

TEST(Diagnose, ACrossDeviceOperatorIsAnErrorOnlyIfItsOwnExceptionEscapes) {
  const auto severity_with = [](const char* traceback) {
    const Event exception = {{"event", "exception"}, {"traceback", traceback}};
    return diagnose({failed_operator("aten::add.Tensor"), exception}).at(0).severity;
  };
  EXPECT_EQ(severity_with("File \"a.py\", line 3, in f\nfound cuda:0 and cuda:1"),
            Severity::kError);
  EXPECT_EQ(severity_with("File \"a.py\", line 30, in f\nexpected cuda:1"), Severity::kNote);
  EXPECT_EQ(severity_with("File \"a.py\", line 3, in f\nZeroDivisionError"), Severity::kNote);
}

TEST(Diagnose, ACopyThatFailsIsNoCrossDeviceOperator) {
  EXPECT_TRUE(diagnose({failed_operator("aten::copy_")}).empty());
}

TEST(Diagnose, ALogCutAtAnyByteKeepsItsWholeLines) {
  const std::string line = misplaced("first", "cuda:0").dump();
  const std::string log = line + '\n' + line;
  for (size_t size = line.size(); size < log.size(); ++size) {
    EXPECT_EQ(parse_events(log.substr(0, size)).size(), 1) << size;
  }
}

TEST(Diagnose, EventsOfTheWrongShapeAreHarmless) {
  const Events events = parse_events(R"([1]
{"event": "operator-failed", "operator": "aten::add", "arguments": 3}
{"event": "guard-failed", "reason": "device index", "moved": [null]}
{"event": "replica-alias", "module_devices": {}}
{"event": "cache-hit", "key": []})");
  EXPECT_EQ(events.size(), 4);
  EXPECT_TRUE(diagnose(events).empty());
}

}  // namespace
}  // namespace crosswire
