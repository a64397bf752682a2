#include "harness/provision/listing.h"

#include <chrono>
#include <map>

#include "harness/base/digest.h"
#include "harness/base/files.h"
#include "harness/provision/folders.h"

namespace crosswire {
namespace {

std::optional<nlohmann::json> fresh_or_old(
    const fs::path& file, const std::function<std::optional<nlohmann::json>()>& ask) {
  constexpr std::chrono::hours kFresh(12);
  std::optional<nlohmann::json> old;
  if (fs::exists(file)) {
    if (auto read = nlohmann::json::parse(read_file(file), nullptr, false); read.is_object()) {
      old = std::move(read);
    }
  }
  if (old && fs::file_time_type::clock::now() - fs::last_write_time(file) < kFresh) return old;
  auto answer = ask();
  if (!answer) return old;
  fs::create_directories(file.parent_path());
  write_file(file, answer->dump());
  return answer;
}

}  // namespace

std::optional<nlohmann::json> remembered_listing(
    const std::string& registry, const std::function<std::optional<nlohmann::json>()>& ask) {
  // A registry that is out of reach is slow to say so.
  static std::map<std::string, std::optional<nlohmann::json>> asked;
  const auto [entry, is_new] = asked.try_emplace(registry);
  if (is_new) {
    entry->second = fresh_or_old(cache_root() / "listings" / (digest(registry) + ".json"), ask);
  }
  return entry->second;
}

}  // namespace crosswire
