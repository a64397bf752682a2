#include "harness/execute/log_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <pugixml.hpp>

#include "fixtures/common/log.h"
#include "harness/base/errors.h"
#include "harness/base/text.h"

namespace crosswire {
namespace {

// GoogleTest writes local time, such as 2026-01-31T18:52:42.123.
int64_t start_of(const pugi::xml_node& test) {
  tm fields = {};
  const char* rest = strptime(test.attribute("timestamp").value(), "%Y-%m-%dT%H:%M:%S.", &fields);
  fields.tm_isdst = -1;
  return rest ? int64_t{mktime(&fields)} * 1000 + std::strtol(rest, nullptr, 10) : 0;
}

// Its text is the place, a line break, and the message.
events::Exception failure_of(const std::string& test, const std::string& text) {
  const std::string place = first_line(text);
  events::Exception failure{.scope = events::Scope::kTest,
                            .type = "AssertionError",
                            .message = text.substr(std::min(text.size(), place.size() + 1)),
                            .test = test};
  if (const size_t colon = place.rfind(':'); colon != place.npos) {
    failure.frames = {
        {place.substr(0, colon), static_cast<int>(std::strtol(&place[colon + 1], nullptr, 10))}};
  }
  return failure;
}

// Sorts a report's results into those that came before the gap at `gap_time`, and the rest.
void read_report(const fs::path& file, int64_t gap_time, std::vector<events::Body>& before,
                 std::vector<events::Body>& after) {
  pugi::xml_document report;
  report.load_file(file.c_str());
  const pugi::xpath_node_set tests = report.select_nodes("//testcase[@status='run']");
  int64_t start_of_last = 0;  // Of the last test to start before the gap, which may have met it.
  pugi::xml_node last;
  for (const pugi::xpath_node& test : tests) {
    const int64_t start = start_of(test.node());
    if (start <= gap_time && start >= start_of_last)
      std::tie(start_of_last, last) = std::pair(start, test.node());
  }
  for (const pugi::xpath_node& found : tests) {
    const pugi::xml_node test = found.node();
    const std::string name =
        fmt::format("{}.{}", test.attribute("classname").value(), test.attribute("name").value());
    const auto end =
        start_of(test) + static_cast<int64_t>(test.attribute("time").as_double() * 1000);
    // A failure that quotes the gap reads as the gap, so the order within its test is known.
    const bool quotes_gap =
        !test.select_node("failure[contains(., ' provider lacks ')]").node().empty();
    const bool came_first =
        start_of(test) <= gap_time && (test != last || end + 1 < gap_time || quotes_gap);
    auto& results = came_first ? before : after;
    for (const pugi::xml_node& failure : test.children("failure")) {
      results.emplace_back(failure_of(name, failure.text().get()));
    }
    if (const pugi::xml_node skip = test.child("skipped")) {
      results.emplace_back(events::TestSkipped{
          "GoogleTest", name, std::string(trim(failure_of(name, skip.text().get()).message))});
    } else if (!test.child("failure")) {
      results.emplace_back(events::TestPassed());
    }
  }
}

// Events may have been lost, and a lost one can turn a failure into a pass.
void refuse_full_disk(const fs::path& folder) {
  const fs::space_info space = fs::space(folder);
  // A file system with no size, such as ramfs, has none free either.
  if (space.capacity == 0 || (geteuid() == 0 ? space.free : space.available) > 0) return;
  throw Unusable(fmt::format("the disk that holds {} is full; free some space, or set TMPDIR",
                             fs::temp_directory_path().string()));
}

}  // namespace

Variables LogFolder::variables(bool with_googletest) const {
  Variables variables = {{events::kLogVariable, folder_ / "events"}};
  if (with_googletest && !inherited_variables().contains("GTEST_OUTPUT")) {
    variables["GTEST_OUTPUT"] = fmt::format("xml:{}/googletest/", folder_.string());
  }
  return variables;
}

bool LogFolder::is_past_limit() const {
  std::error_code absent;
  const uintmax_t bytes = fs::file_size(folder_ / "events", absent);
  return !absent && bytes > kMaxLogMebibytes << 20U;
}

Events LogFolder::read(int main_pid) const {
  refuse_full_disk(folder_);
  if (is_past_limit()) {
    throw Unusable(fmt::format("the program's events are more than {} MiB", kMaxLogMebibytes));
  }
  Events events = parse_log(fs::exists(folder_ / "events") ? read_file(folder_ / "events") : "");
  if (!fs::exists(folder_ / "googletest")) return events;

  const auto gap = std::ranges::find_if(
      events, [](const Event& event) { return std::holds_alternative<events::Gap>(event.body); });
  const int64_t gap_time = gap == events.end() ? 0 : std::get<events::Gap>(gap->body).milliseconds;
  std::vector<events::Body> before;
  std::vector<events::Body> after;
  for (const auto& entry : fs::directory_iterator(folder_ / "googletest")) {
    read_report(entry.path(), gap_time, before, after);
  }
  const auto as_event = [&](events::Body& body) {
    return Event{{.process = main_pid}, std::move(body)};
  };
  std::ranges::transform(before, std::inserter(events, gap), as_event);
  std::ranges::transform(after, std::back_inserter(events), as_event);
  return events;
}

}  // namespace crosswire
