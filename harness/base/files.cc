#include "harness/base/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <array>
#include <cstdlib>

namespace crosswire {
namespace {

void write_in_place(const fs::path& path, std::string_view contents, int flags) {
  const std::string operation = "cannot write " + path.string();
  const Fd file(checked(open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666), operation));
  while (!contents.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(file.get(), contents.data(), contents.size()));
    contents.remove_prefix(static_cast<size_t>(checked(written, operation)));
  }
}

}  // namespace

std::string read_all(const Fd& file, const std::string& operation) {
  std::string contents;
  std::array<char, 16384> buffer = {};
  while (const ssize_t size = checked(
             TEMP_FAILURE_RETRY(read(file.get(), buffer.data(), buffer.size())), operation)) {
    contents.append(buffer.data(), static_cast<size_t>(size));
  }
  return contents;
}

std::string read_file(const fs::path& path) {
  const std::string operation = "cannot read " + path.string();
  return read_all(Fd(checked(open(path.c_str(), O_RDONLY | O_CLOEXEC), operation)), operation);
}

void write_file(const fs::path& path, std::string_view contents) {
  if (path.string().starts_with("/dev/") && fs::exists(path) &&
      !fs::is_regular_file(fs::symlink_status(path))) {
    write_in_place(path, contents, O_APPEND);  // /dev/stdout may be a file that is being written.
    return;
  }
  if (fs::is_fifo(path)) {
    write_in_place(path, contents, 0);
    return;
  }
  const fs::path target = fs::weakly_canonical(path);
  const fs::path draft = fmt::format("{}.{}.tmp", target.string(), getpid());
  try {
    write_in_place(draft, contents, O_CREAT | O_TRUNC);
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

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace crosswire
