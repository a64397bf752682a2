// What the cache holds for each PyTorch release, and its removal.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "fixtures/common/fd.h"

namespace crosswire {

struct Stored {
  std::string
      release;  // Its numbers alone, so a nightly is kept with the release that it leads to.
  std::vector<std::filesystem::path> environments;
  std::vector<std::filesystem::path> built;      // Runtimes, build trees and packages.
  std::vector<std::filesystem::path> leftovers;  // Environments whose making was cut short.
};

// The oldest first.
std::vector<Stored> stored_releases();

// The full version of each environment.
std::set<std::string> stored_versions();

uintmax_t bytes_in(const std::vector<std::filesystem::path>& folders);

// Keeps anything from being pruned while this process lives.
void hold_cache();

// The right to prune. Throws Unusable if another process holds the cache.
Fd seize_cache();

// If this is cut short, what remains is never taken for a whole.
void remove_stored(const std::filesystem::path& folder);

}  // namespace crosswire
