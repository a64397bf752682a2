#pragma once

#include <filesystem>

namespace crosswire {

std::filesystem::path source_root();

// $CROSSWIRE_CACHE_DIR, or crosswire/ in the user's cache folder. Made, private, if it is missing.
// provision.sh follows the same rule.
std::filesystem::path cache_root();

}  // namespace crosswire
