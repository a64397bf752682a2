// PyTorch releases from conda-forge.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace crosswire {

std::optional<std::filesystem::path> conda_manager();

// Nothing if there is no package manager, or it has never reached the registry.
std::optional<std::set<std::string>> conda_releases(bool with_cuda);

// These return the environment's interpreter.
std::optional<std::filesystem::path> cached_from_conda(const std::string& version, bool with_cuda);
std::filesystem::path provision_from_conda(const std::string& version, bool with_cuda,
                                           const std::vector<std::string>& extra_packages = {});

}  // namespace crosswire
