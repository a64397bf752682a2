#include "crosswire/disk_cache.h"

#include <c10/util/ScopeExit.h>
#include <c10/util/hash.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <sstream>

namespace crosswire {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFormat = "crosswire artifact 1\n";
constexpr size_t kDigestDigits = 40;
constexpr const char* kSuffix = ".artifact";

std::string entry_bytes(const Key& key, const std::string& code) {
  const std::string text = key.text();
  const std::string body = std::to_string(text.size()) + '\n' + text + code;
  return std::string(kFormat) + c10::sha1(body).str() + '\n' + body;
}

// Only our own files are ever deleted, whatever else the folder holds.
bool is_entry(const fs::path& path) {
  const std::string stem = path.stem();
  return path.extension() == kSuffix && stem.size() == kDigestDigits &&
         stem.find_first_not_of("0123456789abcdef") == stem.npos;
}

}  // namespace

DiskCache::DiskCache(const fs::path& folder, std::uintmax_t max_bytes) : max_bytes_(max_bytes) {
  std::error_code error;
  folder_ = (fs::absolute(folder, error) / "").parent_path();
  fs::create_directories(folder_.parent_path(), error);
  const int cause = mkdir(folder_.c_str(), S_IRWXU) == 0 ? 0 : errno;
  struct stat status = {};
  TORCH_CHECK(stat(folder_.c_str(), &status) == 0 && S_ISDIR(status.st_mode),
              "crosswire::DiskCache: cannot make the folder ", folder, ": ",
              std::generic_category().message(cause));
  TORCH_CHECK(status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0,
              "crosswire::DiskCache: expected a folder that only you can write to, but others can "
              "write to ",
              folder, "; choose another, or chmod go-w it");
}

fs::path DiskCache::path_of(const Key& key) const { return folder_ / (key.digest() + kSuffix); }

std::optional<std::string> DiskCache::load(const Key& key) const {
  const fs::path path = path_of(key);
  std::error_code error;
  if (fs::file_size(path, error) > max_bytes_ || error) return std::nullopt;
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string bytes = std::move(contents).str();

  // Nothing is parsed: the code is whatever follows the header that this key would have, and the
  // entry is good if writing that code would give these very bytes.
  const size_t header = entry_bytes(key, "").size();
  if (bytes.size() < header) return std::nullopt;
  std::string code = bytes.substr(header);
  if (entry_bytes(key, code) != bytes) return std::nullopt;
  fs::last_write_time(path, fs::file_time_type::clock::now(), error);
  return code;
}

bool DiskCache::store(const Key& key, const std::string& code) const {
  const std::string bytes = entry_bytes(key, code);
  if (bytes.size() > max_bytes_) return false;

  // Writers take turns, so the cap holds, and a killed one's draft is simply overwritten.
  const int lock = open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock < 0) return false;
  const auto unlock = c10::make_scope_exit([&] {
    flock(lock, LOCK_UN);  // A child that another thread forked shares the descriptor.
    close(lock);
  });
  if (TEMP_FAILURE_RETRY(flock(lock, LOCK_EX)) != 0) return false;

  std::error_code error;
  fs::remove(path_of(key), error);
  make_room(bytes.size());
  const fs::path draft = folder_ / ".artifact-draft";
  std::ofstream out(draft, std::ios::binary);
  out << bytes;
  out.close();
  if (out) fs::rename(draft, path_of(key), error);
  if (out && !error) return true;
  fs::remove(draft, error);
  return false;
}

void DiskCache::make_room(std::uintmax_t bytes) const {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t size;
    fs::path path;
  };
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator file(folder_, error), end; file != end; file.increment(error)) {
    const std::uintmax_t size = file->file_size(error);
    if (error || !is_entry(file->path())) continue;
    entries.push_back({file->last_write_time(error), size, file->path()});
    bytes += size;
  }
  std::ranges::sort(entries, {}, &Entry::used);
  for (const Entry& entry : entries) {
    if (bytes <= max_bytes_) break;
    if (fs::remove(entry.path, error)) bytes -= entry.size;
  }
}

}  // namespace crosswire
