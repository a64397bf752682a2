// PyTorch builds from PyPI, from another index, or from a wheel. An empty index is pip's own.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace crosswire {

struct Wheel {
  std::string version;
  std::string index = {};
  std::string file = {};    // A path or a URL, in place of the index.
  std::string python = {};  // Such as 3.12, if the file's name says.
};

// Reads its name. Throws UsageError.
Wheel wheel_at(const std::string& file);

// Each version, with a Python that it has a wheel for. Nothing if pip has never reached the index.
std::optional<std::map<std::string, std::string>> wheel_releases(const std::string& index);

// These return the environment's interpreter.
std::optional<std::filesystem::path> cached_from_wheel(const Wheel& wheel);
std::filesystem::path provision_from_wheel(const Wheel& wheel);

}  // namespace crosswire
