// Remembers what a registry has, so that a day's commands ask it once and work offline.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace crosswire {

// `ask` returns nothing if the registry cannot be reached. An older answer then serves, if any.
std::optional<nlohmann::json> remembered_listing(
    const std::string& registry, const std::function<std::optional<nlohmann::json>()>& ask);

}  // namespace crosswire
