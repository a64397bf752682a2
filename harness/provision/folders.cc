#include "harness/provision/folders.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "config.h"
#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/process.h"

namespace crosswire {

namespace {

// The installation's prefix, or the build tree.
fs::path program_prefix() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

bool is_installed() { return fs::exists(program_prefix() / "share/crosswire"); }

// What the cache holds is run. root's is as trusted as the system is, as in a container's image.
void require_private(const fs::path& folder) {
  struct stat status = {};
  checked(stat(folder.c_str(), &status), "cannot use the cache folder " + folder.string());
  const bool is_ours = status.st_uid == geteuid() || status.st_uid == 0;
  if (is_ours && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0) return;
  throw Unusable(fmt::format(
      "others can write the cache folder {}, and it holds code; {}set "
      "CROSSWIRE_CACHE_DIR to a folder of your own",
      folder.string(), is_ours ? "if you trust what is there, chmod go-w it, or else " : ""));
}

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
  require_private(root);
  return fs::absolute(root);
}

}  // namespace crosswire
