// How much the harness reads. docs/commands.md states these.
#pragma once

#include <cstddef>

namespace crosswire {

inline constexpr size_t kMaxScriptMebibytes = 16;
// toml++ recurses once for each part of a dotted key.
inline constexpr size_t kMaxHeaderKibibytes = 64;
inline constexpr size_t kMaxLogMebibytes = 64;
inline constexpr size_t kMaxFileMebibytes = 1024;
// Deeper than any report, and shallow enough that a copy cannot overflow the stack.
inline constexpr int kMaxJsonDepth = 32;

template <class Json>
bool nests_too_deeply(const Json& json, int allowed = kMaxJsonDepth) {
  if (!json.is_structured()) return false;
  if (allowed == 0) return true;
  for (const Json& item : json) {  // NOLINT(readability-use-anyofallof): a lambda would recurse.
    if (nests_too_deeply(item, allowed - 1)) return true;
  }
  return false;
}

}  // namespace crosswire
