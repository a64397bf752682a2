#pragma once

#include <nlohmann/json.hpp>

namespace crosswire::probes {

// Appends an event to the case's log, if it has one. Any thread or child may call it.
void emit(const char* event, nlohmann::json fields = nlohmann::json::object());

}  // namespace crosswire::probes
