#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace crosswire {

// Runs provision.sh, and returns the environment's prefix. Nothing if it is not cached and there is
// no means to make it. Throws Unusable, with `advice`, if making it failed.
std::optional<std::filesystem::path> provision(std::vector<std::string> arguments,
                                               const std::string& advice = "");

}  // namespace crosswire
