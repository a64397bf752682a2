#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace crosswire {

std::string default_release();

// The interpreter of a cached environment with that PyTorch, which is made first if need be.
std::filesystem::path provision_release(std::string version, bool with_cuda,
                                        const std::vector<std::string>& extra_packages = {});

// Such as 2.6.0, from that or 2.6. Throws UsageError.
std::string full_release(std::string version);

}  // namespace crosswire
