// An entry is the file DIGEST.artifact:
//
//   crosswire artifact 1\n     the format's version
//   CHECKSUM\n                 SHA-1 of all that follows, in hexadecimal
//   LENGTH\n                   of the key's text, in decimal
//   the key's text, then the code
//
// It is written under another name and renamed, so processes may share a folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "crosswire/key.h"

namespace crosswire {

class DiskCache {
 public:
  static constexpr std::uintmax_t kDefaultMaxBytes = std::uintmax_t{256} << 20U;

  // Makes the folder if need be. It holds code, so one that others can write to is refused.
  explicit DiskCache(const std::filesystem::path& folder,
                     std::uintmax_t max_bytes = kDefaultMaxBytes);

  // An entry that is cut, altered, of another version or for another key is a miss.
  std::optional<std::string> load(const Key& key) const;

  // Drops the least recently used entries to stay within the cap. False if the entry alone is
  // larger, or cannot be written: a cache must not fail its caller.
  bool store(const Key& key, const std::string& code) const;

  std::filesystem::path path_of(const Key& key) const;

 private:
  void make_room(std::uintmax_t bytes) const;

  std::filesystem::path folder_;
  std::uintmax_t max_bytes_;
};

}  // namespace crosswire
