#pragma once

#include <filesystem>

namespace crosswire {

// The checkout, or an installation's copy of the cases and of what is built for each PyTorch.
std::filesystem::path source_root();

// Of the libraries that are preloaded.
std::filesystem::path library_folder();

// $CROSSWIRE_CACHE_DIR, or crosswire/ in the user's cache folder. Made, private, if it is missing.
// Throws Unusable if others can write it. provision.sh follows the same rule.
std::filesystem::path cache_root();

}  // namespace crosswire
