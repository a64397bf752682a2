#pragma once

#include <map>

#include "crosswire/seams.h"

namespace crosswire::detail {

// For a cache whose entries last while something uses them. The caller holds its lock.
template <class Entry, class Make>
std::shared_ptr<const Entry> look_up(std::map<std::string, std::weak_ptr<const Entry>>& entries,
                                     std::string_view cache, const Key& circumstances,
                                     const Make& make) {
  const Key key = rules().key_for(cache, circumstances);
  std::erase_if(entries, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<const Entry>& slot = entries[key.digest()];
  std::shared_ptr<const Entry> entry = slot.lock();
  const bool hit = entry != nullptr;
  if (!hit) slot = entry = make(key);
  if (Observer* watcher = observer()) watcher->cache_used(cache, key, hit, circumstances);
  return entry;
}

}  // namespace crosswire::detail
