#pragma once

#include <string>
#include <vector>

#include "harness/catalog/case.h"

namespace crosswire {

inline constexpr size_t kMaxShards = 10000;

struct Shard {
  size_t index = 1;  // From 1.
  size_t count = 1;
};

// From "I/N". Throws UsageError.
Shard parse_shard(const std::string& text);

// By the id alone, so that no case moves when others come or go.
bool is_in_shard(const std::string& id, const Shard& shard);

// The same on every machine that has the same ids and files.
std::string selection_digest(const std::vector<Case>& cases);

}  // namespace crosswire
