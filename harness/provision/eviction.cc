#include "harness/provision/eviction.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/process.h"
#include "harness/base/text.h"
#include "harness/provision/folders.h"
#include "harness/provision/store.h"

namespace crosswire {
namespace {

std::mutex holds_mutex;

// By inode, as a folder is held before it is renamed into place.
std::map<ino_t, Fd>& holds() {
  static std::map<ino_t, Fd> folders;
  return folders;
}

// Nothing also if the folder was removed or replaced before the lock was had.
Fd lock_folder(const fs::path& folder, int how) {
  Fd lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct stat locked = {};
  struct stat named = {};
  const bool is_locked = lock && TEMP_FAILURE_RETRY(flock(lock.get(), how)) == 0 &&
                         fstat(lock.get(), &locked) == 0 && stat(folder.c_str(), &named) == 0 &&
                         locked.st_ino == named.st_ino;
  return is_locked ? std::move(lock) : Fd();
}

struct CacheEntry {
  fs::file_time_type used;
  fs::path folder;
  uintmax_t bytes;
};

// The least recently used first. A half-made environment belongs to whoever is making it.
std::vector<CacheEntry> cache_entries() {
  std::vector<CacheEntry> entries;
  const auto add = [&](const fs::path& folder) {
    std::error_code gone;
    const auto used = fs::last_write_time(folder, gone);
    if (!gone) entries.push_back({used, folder, bytes_in({folder})});
  };
  for (const Stored& stored : stored_releases()) {
    std::ranges::for_each(stored.environments, add);
    std::ranges::for_each(stored.built, add);
  }
  std::ranges::sort(entries, {}, &CacheEntry::used);
  return entries;
}

}  // namespace

uintmax_t cache_limit() {
  constexpr double kDefault = 40;
  const std::string text = inherited_variables()["CROSSWIRE_CACHE_GB"];
  char* end = nullptr;
  const double gigabytes = text.empty() ? kDefault : std::strtod(text.c_str(), &end);
  if ((end != nullptr && *end != '\0') || !(gigabytes >= 0 && gigabytes <= 1e9)) {
    throw UsageError(fmt::format("CROSSWIRE_CACHE_GB is a number of gigabytes, such as {}, not {}",
                                 kDefault, shell_quote(text)));
  }
  return static_cast<uintmax_t>(gigabytes * 1e9);
}

bool hold(const fs::path& folder) {
  Fd lock = lock_folder(folder, LOCK_SH);
  // Where folders cannot be locked, they are never evicted either.
  if (!lock) return fs::exists(folder);
  futimens(lock.get(), nullptr);
  struct stat status = {};
  fstat(lock.get(), &status);
  const std::scoped_lock guard(holds_mutex);
  holds().insert_or_assign(status.st_ino, std::move(lock));
  return true;
}

fs::path hold_environment(const std::function<fs::path()>& provide) {
  const auto started = fs::file_time_type::clock::now();
  while (true) {
    fs::path python = provide();
    const fs::path prefix = python.parent_path().parent_path();
    if (!hold(prefix)) continue;  // Another process has just evicted it.
    if (fs::last_write_time(prefix / ".complete") > started) trim_cache();
    return python;
  }
}

void let_go() {
  const std::scoped_lock guard(holds_mutex);
  holds().clear();
}

void trim_cache() {
  const uintmax_t limit = cache_limit();
  const std::vector<CacheEntry> entries = cache_entries();
  uintmax_t total = 0;
  for (const CacheEntry& entry : entries) total += entry.bytes;
  for (const CacheEntry& entry : entries) {
    if (total <= limit) return;
    const Fd lock = lock_folder(entry.folder, LOCK_EX | LOCK_NB);
    if (!lock) continue;
    fmt::print(stderr, "crosswire: the cache is over {:g} GB (CROSSWIRE_CACHE_GB), so {} goes\n",
               static_cast<double>(limit) / 1e9,
               printable(entry.folder.lexically_relative(cache_root()).string()));
    remove_stored(entry.folder);
    total -= entry.bytes;
  }
}

}  // namespace crosswire
