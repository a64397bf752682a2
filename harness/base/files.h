#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "fixtures/common/fd.h"
#include "harness/base/limits.h"
#include "harness/base/watchdog.h"

namespace crosswire {

namespace fs = std::filesystem;

// Both throw std::system_error, also for more than the limit.
std::string read_all(const Fd& file, const std::string& operation,
                     size_t max_mebibytes = kMaxFileMebibytes);
std::string read_file(const fs::path& path, size_t max_mebibytes = kMaxFileMebibytes);

// A pipe or a terminal, whose reader would get each version that is written.
bool is_stream(const fs::path& path);

// Readers see the old file or the new one, never a part. A pipe or a terminal is just written to.
void write_file(const fs::path& path, std::string_view contents);

// Holds an exclusive lock until the result is dropped. Prints `waiting` if it has to wait.
Fd lock_file(const fs::path& path, std::string_view waiting);

// A private folder that is removed with its contents.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& parent = fs::temp_directory_path());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const fs::path& path() const { return path_; }

  // Has it removed even if this process is killed.
  void guard();

 private:
  fs::path path_;
  std::optional<Watchdog> watchdog_;
};

}  // namespace crosswire
