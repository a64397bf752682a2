#include "harness/base/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <cstdlib>

namespace crosswire {
namespace {

void write_all(const Fd& file, std::string_view contents, const std::string& operation) {
  while (!contents.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(file.get(), contents.data(), contents.size()));
    contents.remove_prefix(static_cast<size_t>(checked(written, operation)));
  }
}

void write_in_place(const fs::path& path, std::string_view contents, int flags,
                    const std::string& operation) {
  write_all(Fd(checked(open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666), operation)),
            contents, operation);
}

// Where the file system allows, it has no name until it is whole, so a kill leaves no part of it.
void write_draft(const fs::path& draft, std::string_view contents, const std::string& operation) {
  const Fd file(open(draft.parent_path().c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666));
  if (file) {
    write_all(file, contents, operation);
    const std::string self = fmt::format("/proc/self/fd/{}", file.get());
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) == 0) return;
  }
  write_in_place(draft, contents, O_CREAT | O_TRUNC, operation);
}

}  // namespace

std::string read_all(const Fd& file, const std::string& operation, size_t max_mebibytes) {
  const auto refuse_past_limit = [&](size_t bytes) {
    if (bytes <= max_mebibytes << 20U) return;
    throw std::system_error(EFBIG, std::generic_category(),
                            fmt::format("{}, as the limit is {} MiB", operation, max_mebibytes));
  };
  if (struct stat status = {}; fstat(file.get(), &status) == 0)
    refuse_past_limit(static_cast<size_t>(status.st_size));
  std::string contents;
  std::array<char, 16384> buffer = {};
  while (const ssize_t size = checked(
             TEMP_FAILURE_RETRY(read(file.get(), buffer.data(), buffer.size())), operation)) {
    refuse_past_limit(contents.size() + static_cast<size_t>(size));
    contents.append(buffer.data(), static_cast<size_t>(size));
  }
  return contents;
}

std::string read_file(const fs::path& path, size_t max_mebibytes) {
  const std::string operation = "cannot read " + path.string();
  return read_all(Fd(checked(open(path.c_str(), O_RDONLY | O_CLOEXEC), operation)), operation,
                  max_mebibytes);
}

bool is_stream(const fs::path& path) {
  return fs::is_fifo(path) || (path.string().starts_with("/dev/") && fs::exists(path) &&
                               !fs::is_regular_file(fs::symlink_status(path)));
}

void write_file(const fs::path& path, std::string_view contents) {
  const std::string operation = "cannot write " + path.string();
  if (is_stream(path)) {
    write_in_place(path, contents, O_APPEND,
                   operation);  // /dev/stdout may be a file that is being written.
    return;
  }
  const fs::path target = fs::weakly_canonical(fs::absolute(path));
  const fs::path draft = fmt::format("{}.{}.tmp", target.string(), getpid());
  try {
    write_draft(draft, contents, operation);
    fs::rename(draft, target);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

Fd lock_file(const fs::path& path, std::string_view waiting) {
  const std::string operation = "cannot lock " + path.string();
  Fd file(checked(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600), operation));
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    fmt::print(stderr, "crosswire: {}\n", waiting);
    checked(TEMP_FAILURE_RETRY(flock(file.get(), LOCK_EX)), operation);
  }
  return file;
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string name = fs::absolute(parent) / "crosswire-XXXXXX";
  checked(mkdtemp(name.data()) ? 0 : -1, "cannot make a folder in " + parent.string());
  path_ = name;
}

void TemporaryFolder::guard() {
  // Twice, as what was running in it may take a moment to end.
  watchdog_.emplace(R"(rm -rf -- "$1"; sleep 1; rm -rf -- "$1")", path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace crosswire
