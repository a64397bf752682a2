#include "harness/diagnose/events.h"

#include "harness/base/limits.h"
#include "harness/base/text.h"

namespace crosswire {

Events parse_events(std::string_view log) {
  Events events;
  for (const std::string_view line : split(log, '\n')) {
    Event event = Event::parse(line, nullptr, /*allow_exceptions=*/false);
    if (!text_of(event, "event").empty() && !nests_too_deeply(event))
      events.push_back(std::move(event));
  }
  return events;
}

const Event& field_of(const Event& event, const char* field) {
  static const Event kAbsent;
  const auto found = event.find(field);
  return found == event.end() ? kAbsent : *found;
}

std::string text_of(const Event& event, const char* field) {
  const Event& value = field_of(event, field);
  return value.is_string() ? value.get<std::string>() : std::string();
}

std::vector<std::string> strings_of(const Event& event, const char* field) {
  std::vector<std::string> strings;
  for (const Event& item : field_of(event, field)) {
    if (item.is_string()) strings.push_back(item);
  }
  return strings;
}

std::vector<const Event*> events_named(const Events& events, std::string_view name) {
  std::vector<const Event*> named;
  for (const Event& event : events) {
    if (text_of(event, "event") == name) named.push_back(&event);
  }
  return named;
}

}  // namespace crosswire
