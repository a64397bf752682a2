#include "harness/provision/seal.h"

#include <set>

#include "harness/base/digest.h"
#include "harness/base/files.h"

namespace crosswire {
namespace {

constexpr const char* kSeal = ".seal";

std::string digest_of_folder(const fs::path& folder) {
  std::set<std::string> files;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    const fs::path& path = entry->path();
    // Python adds these as it runs.
    if (path.filename() == "__pycache__") entry.disable_recursion_pending();
    if (!entry->is_regular_file() || path.filename() == kSeal) continue;
    files.insert(digest(path.lexically_relative(folder).string()) + digest(read_file(path)));
  }
  std::string all;
  for (const std::string& file : files) all += file;
  return digest(all);
}

}  // namespace

void seal(const fs::path& folder) { write_file(folder / kSeal, digest_of_folder(folder)); }

bool is_intact(const fs::path& folder) {
  try {
    return read_file(folder / kSeal) == digest_of_folder(folder);
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace crosswire
