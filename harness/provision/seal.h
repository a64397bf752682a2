// Shows that a built folder is as it was built. A damaged probe could miss a bug and say nothing.
//
// The seal is the folder's file .seal, with a digest of the names and contents of the others.
#pragma once

#include <filesystem>

namespace crosswire {

void seal(const std::filesystem::path& folder);

// False too if there is no such folder, or it has no seal.
bool is_intact(const std::filesystem::path& folder);

}  // namespace crosswire
