#include "harness/provision/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <regex>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/provision/folders.h"
#include "harness/provision/releases.h"

namespace crosswire {
namespace {

constexpr std::string_view kDiscarded = ".discarded";

// Calls `visit` with each of a release's folders, its full version and its numbers.
template <class Visit>
void each_stored(const char* area, const Visit& visit) {
  static const std::regex kName(R"(torch-((\d+\.\d+\.\d+)[^-]*)-.*)");
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(cache_root() / area, absent)) {
    const std::string name = entry.path().filename();
    if (std::smatch parts; entry.is_directory() && std::regex_match(name, parts, kName)) {
      visit(entry.path(), parts.str(1), parts.str(2));
    }
  }
}

Fd open_cache_lock() {
  return Fd(open((cache_root() / "in-use.lock").c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600));
}

}  // namespace

std::vector<Stored> stored_releases() {
  std::map<std::string, Stored> by_release;
  for (const std::string_view area : {"envs", "runtimes", "builds", "packages"}) {
    each_stored(std::string(area).c_str(),
                [&](const fs::path& folder, const std::string&, const std::string& release) {
                  Stored& stored = by_release[release];
                  stored.release = release;
                  const bool is_whole = folder.extension() != kDiscarded &&
                                        (area != "envs" || fs::exists(folder / ".complete"));
                  (!is_whole        ? stored.leftovers
                   : area == "envs" ? stored.environments
                                    : stored.built)
                      .push_back(folder);
                });
  }
  std::vector<Stored> releases;
  releases.reserve(by_release.size());
  for (auto& [release, stored] : by_release) releases.push_back(std::move(stored));
  std::ranges::sort(releases, is_earlier_release, &Stored::release);
  return releases;
}

std::set<std::string> stored_versions() {
  std::set<std::string> versions;
  each_stored("envs", [&](const fs::path&, const std::string& version, const std::string&) {
    versions.insert(version);
  });
  return versions;
}

uintmax_t bytes_in(const std::vector<fs::path>& folders) {
  constexpr uintmax_t kBlock = 512;
  uintmax_t bytes = 0;
  for (const fs::path& folder : folders) {
    std::error_code error;  // Another process may be making or removing it.
    for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      struct stat status = {};
      if (lstat(entry->path().c_str(), &status) == 0)
        bytes += kBlock * static_cast<uintmax_t>(status.st_blocks);
    }
  }
  return bytes;
}

void hold_cache() {
  // A cache that cannot be written cannot be pruned either.
  static const Fd lock = open_cache_lock();
  if (lock) TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_SH));
}

Fd seize_cache() {
  Fd lock = open_cache_lock();
  checked(lock.get(), "cannot lock " + cache_root().string());
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    throw Unusable("another crosswire is using the cache; prune it when that has ended");
  }
  return lock;
}

void remove_stored(const fs::path& folder) {
  fs::path discarded = folder;
  if (folder.extension() != kDiscarded) {
    discarded += kDiscarded;
    fs::remove_all(discarded);
    fs::rename(folder, discarded);
  }
  fs::remove_all(discarded);
  fs::remove(folder.string() + ".log");
}

}  // namespace crosswire
