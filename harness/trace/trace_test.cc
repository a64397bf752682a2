#include <gmock/gmock.h>

#include <regex>

#include "config.h"
#include "fixtures/common/emit.h"
#include "fixtures/common/visible.h"
#include "harness/base/files.h"
#include "harness/trace/testing.h"

namespace crosswire {
namespace {

std::string complaint_about(const std::string& members) {
  try {
    parse_event(R"({"process": 1, "thread": 1, )" + members + '}');
  } catch (const LogError& error) {
    return error.what();
  }
  return {};
}

TEST(Log, AFieldThatIsMisspeltMissingOrOfAnotherTypeIsRefusedByName) {
  using testing::HasSubstr;
  EXPECT_EQ(complaint_about(R"("event": "device-used", "device": "cuda:1")"), "");
  EXPECT_THAT(complaint_about(R"("event": "device-used")"), HasSubstr("`device`: missing"));
  EXPECT_THAT(complaint_about(R"("event": "device-used", "device": 1)"), HasSubstr("`device`"));
  EXPECT_THAT(complaint_about(R"("event": "cuda-started", "devise": 1)"),
              HasSubstr("`devise`: unknown"));
  EXPECT_THAT(complaint_about(R"("event": "cuda-begun")"), HasSubstr("a known name"));
}

TEST(Log, OneCutAtAnyByteKeepsItsWholeLines) {
  const std::string line = events::line_for("device-used", events::device_field(1));
  for (size_t size = 0; size < line.size(); ++size) {
    EXPECT_EQ(parse_log(line + line.substr(0, size)).size(), 1) << size;
  }
}

template <size_t... kIndices>
std::set<std::string> names_that_read_back(std::index_sequence<kIndices...>) {
  std::set<std::string> names;
  const auto write_and_read = [&]<class Body>(const Body& body) {
    const Event event = parse_event(events::line_for(Body::kName, events::fields_of(body)));
    if (std::holds_alternative<Body>(event.body)) names.insert(Body::kName);
  };
  (write_and_read(std::variant_alternative_t<kIndices, events::Body>()), ...);
  return names;
}

// The fields that they write are checked whenever a log is read, and so by every end-to-end test.
TEST(Log, EveryWriterNamesAnEventAndEveryEventHasAWriter) {
  const auto names =
      names_that_read_back(std::make_index_sequence<std::variant_size_v<events::Body>>());
  EXPECT_EQ(names.size(), std::variant_size_v<events::Body>);
  const std::regex writer(
      R"re((?:emit|emit_once|emit_counted|append_once|line_for)\(\s*"([a-z-]+)")re");
  std::set<std::string> written = {events::PeerEnabled::kName};  // Only ever from its struct.
  for (const char* folder : {"fixtures", "harness/pytest_plugin"}) {
    for (const auto& file :
         fs::recursive_directory_iterator(fs::path(config::kSourceRoot) / folder)) {
      const fs::path name = file.path().filename();
      if (name.extension() != ".py" && name != "log.h" && name != "report.cc") continue;
      const std::string text = read_file(file);
      for (std::sregex_iterator found(text.begin(), text.end(), writer), end; found != end;
           ++found) {
        written.insert((*found)[1]);
      }
    }
  }
  EXPECT_EQ(written, names);
}

TEST(Trace, RanksThatEachCallTheirDeviceZeroUsedTwo) {
  const Trace trace =
      trace_of({from(2, events::DeviceIdentified{{0}, "GPU-a"}), from(2, events::DeviceUsed{{0}}),
                from(3, events::DeviceUsed{{0}}), from(3, events::DeviceIdentified{{0}, "GPU-b"})});
  EXPECT_THAT(trace.activity().indices, testing::ElementsAre(0));
  EXPECT_THAT(trace.activity().identities, testing::ElementsAre("GPU-a", "GPU-b"));
}

TEST(Trace, ARankThatIsTakenLateHoldsForEarlierEvents) {
  const Trace trace = trace_of(
      {from(2, events::CudaStarted()), Event{{.process = 2, .rank = 1}, events::RankTaken()}});
  EXPECT_EQ(trace.first<events::CudaStarted>().envelope->rank, 1);
}

TEST(Trace, PidsThatFormALoopStillLeadToTheMainProcess) {
  const Trace trace =
      trace_of({from(2, events::ProcessStarted{{3}}), from(3, events::ProcessStarted{{2}})});
  EXPECT_TRUE(trace.processes().at(2).parent == kMain || trace.processes().at(3).parent == kMain);
}

// As a driver for CUDA 13 answered, but for the entries that name a second GPU.
TEST(VisibleDevices, AreReadAsTheDriverReadsThem) {
  const std::vector<std::string> uuids = {"GPU-ab", "GPU-ac"};
  const std::vector<std::pair<const char*, std::vector<int>>> rows = {
      {nullptr, {0, 1}}, {"", {}},        {"1,0", {1, 0}},   {" +0 ,1x", {0, 1}}, {"0,0", {}},
      {"0,2,1", {0}},    {"0,,1", {0}},   {"-1", {}},        {"GPU-AC ", {1}},    {"GPU-a", {}},
      {"GPU-", {}},      {" GPU-ab", {}}, {"0,GPU-ac", {0}}, {"GPU-ac,0", {1}}};
  for (const auto& [setting, visible] : rows) {
    EXPECT_EQ(visible_among(uuids, setting), visible) << (setting ? setting : "unset");
  }
}

}  // namespace
}  // namespace crosswire
