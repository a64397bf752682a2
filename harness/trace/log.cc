#include "harness/trace/log.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "harness/base/text.h"

namespace crosswire {
namespace {

using Parsed = nlohmann::json;

template <class Value>
void read_value(Parsed& json, Value& value);

// Takes the fields out of `json`, so that what is left is unknown.
template <class Record>
void take_fields(Parsed& json, Record& record) {
  events::each_field(record, [&](std::string_view name, auto& field) {
    Parsed absent;
    const auto found = json.find(std::string(name));
    try {
      read_value(found == json.end() ? absent : *found, field);
    } catch (const std::exception& error) {
      throw LogError(fmt::format("`{}`: {}", name, found == json.end() ? "missing" : error.what()));
    }
    if (found != json.end()) json.erase(found);
  });
}

void require(bool holds, const char* expected) {
  if (!holds) throw LogError(fmt::format("expected {}", expected));
}

void refuse_rest(const Parsed& json) {
  if (!json.empty()) throw LogError(fmt::format("`{}`: unknown", json.begin().key()));
}

template <class Value>
void read_value(Parsed& json, Value& value) {
  if constexpr (std::is_same_v<Value, events::Device>) {
    value = events::Device::named(json.get_ref<const std::string&>());
  } else if constexpr (std::is_enum_v<Value>) {
    const auto names = names_of(value);
    const auto found = std::ranges::find(names, json.get_ref<const std::string&>());
    require(found != names.end(), "one of its choices");
    value = static_cast<Value>(found - names.begin());
  } else if constexpr (events::HasFields<Value>) {
    require(json.is_object(), "an object");
    take_fields(json, value);
    refuse_rest(json);
  } else if constexpr (requires { value.has_value(); }) {
    if (!json.is_null()) read_value(json, value.emplace());
  } else if constexpr (requires { value.emplace_back(); }) {
    require(json.is_array(), "a list");
    for (Parsed& item : json) read_value(item, value.emplace_back());
  } else if constexpr (std::is_integral_v<Value> && !std::is_same_v<Value, bool>) {
    require(json.is_number_integer(), "a whole number");
    json.get_to(value);
  } else {
    json.get_to(value);
  }
}

template <size_t... kIndices>
bool choose_body(const std::string& name, events::Body& body, std::index_sequence<kIndices...>) {
  return ((name == std::variant_alternative_t<kIndices, events::Body>::kName &&
           (body.emplace<kIndices>(), true)) ||
          ...);
}

}  // namespace

Event parse_event(std::string_view line) {
  Parsed json = Parsed::parse(line, nullptr, /*allow_exceptions=*/false);
  const auto named = json.find("event");
  if (named == json.end() || !named->is_string()) {
    throw LogError("a line is no event: " + shortened(line, 80));
  }
  const std::string name = *named;
  json.erase(named);
  Event event;
  try {
    require(choose_body(name, event.body,
                        std::make_index_sequence<std::variant_size_v<events::Body>>()),
            "a known name");
    take_fields(json, static_cast<events::Envelope&>(event));
    std::visit([&](auto& body) { take_fields(json, body); }, event.body);
    refuse_rest(json);
  } catch (const LogError& error) {
    throw LogError(shortened(fmt::format("the event {}: {}", name, error.what()), 300));
  }
  return event;
}

Events parse_log(std::string_view log) {
  Events events;
  for (size_t end = 0; (end = log.find('\n')) != log.npos; log.remove_prefix(end + 1)) {
    events.push_back(parse_event(log.substr(0, end)));
  }
  return events;
}

}  // namespace crosswire
