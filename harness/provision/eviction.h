// Keeps the cache under its size limit. A folder is held by a shared lock on the folder itself, so
// a hold ends with its process, however that ends. Its time of change is its last use.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

namespace crosswire {

// CROSSWIRE_CACHE_GB, in bytes. Throws UsageError.
uintmax_t cache_limit();

// Marks one of the cache's folders as used, and keeps it until let_go(). False if it is not there.
bool hold(const std::filesystem::path& folder);

// Holds the environment of the interpreter that `provide` finds or makes, and returns that.
std::filesystem::path hold_environment(const std::function<std::filesystem::path()>& provide);

// For a command that moves on from one PyTorch to another.
void let_go();

// Removes what was used least recently and is not held, until the cache is within its limit. To
// measure it is slow, so this is called only when something was added.
void trim_cache();

}  // namespace crosswire
