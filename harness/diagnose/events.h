// What the probes observed, in the order in which it happened. docs/architecture.md lists them.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace crosswire {

using Event = nlohmann::json;
using Events = std::vector<Event>;

// A line that is not an event, as when a process is killed while it writes, is dropped.
Events parse_events(std::string_view log);

// A field that is missing or has another type reads as empty.
std::string text_of(const Event& event, const char* field);
const Event& field_of(const Event& event, const char* field);
std::vector<std::string> strings_of(const Event& event, const char* field);

std::vector<const Event*> events_named(const Events& events, std::string_view name);

}  // namespace crosswire
