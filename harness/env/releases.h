#pragma once

#include <filesystem>
#include <string>

namespace crosswire {

std::string default_release();

// The interpreter of a cached environment with that PyTorch, which is made first if need be.
std::filesystem::path provision_release(std::string version, bool with_cuda);

}  // namespace crosswire
