#include "harness/env/folders.h"

#include <fmt/format.h>

#include "config.h"
#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/process.h"

namespace crosswire {

namespace {

// The installation's prefix, or the build tree.
fs::path program_prefix() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

bool is_installed() { return fs::exists(program_prefix() / "share/crosswire"); }

}  // namespace

fs::path source_root() {
  return is_installed() ? program_prefix() / "share/crosswire" : config::kSourceRoot;
}

fs::path library_folder() {
  return program_prefix() / (is_installed() ? "lib/crosswire" : "fixtures/cuda");
}

fs::path cache_root() {
  Variables variables = inherited_variables();
  fs::path root = variables["CROSSWIRE_CACHE_DIR"];
  if (root.empty()) {
    const fs::path caches = variables["XDG_CACHE_HOME"];
    root = (caches.empty() ? fs::path(variables["HOME"] + "/.cache") : caches) / "crosswire";
  }
  std::error_code error;
  if (fs::create_directories(root, error)) fs::permissions(root, fs::perms::owner_all, error);
  if (error) {
    throw Unusable(
        fmt::format("cannot make the cache folder {}: {}; set CROSSWIRE_CACHE_DIR to "
                    "a folder that you can write",
                    root.string(), error.message()));
  }
  return fs::absolute(root);
}

}  // namespace crosswire
