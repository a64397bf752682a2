#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "harness/base/process.h"
#include "harness/base/version.h"

namespace crosswire {

// An interpreter that has PyTorch.
struct Python {
  std::filesystem::path executable;
  std::filesystem::path prefix;
  std::string version;
  std::string torch_version;
  std::string torch_commit;
  std::string torch_cuda;  // Empty unless it is a CUDA build.
  std::filesystem::path torch_root;
  std::map<std::string, std::string> packages;  // Versions, by normalised name.
  std::string build_identity;                   // Changes whenever what links it must be rebuilt.

  bool is_conda() const { return std::filesystem::exists(prefix / "conda-meta"); }
  bool has(const std::string& package, const VersionRange& versions) const;
};

// Throws Unusable, with what to install.
Python inspect_python(const std::filesystem::path& executable, const Variables& variables);

bool is_supported_torch(const std::string& version);
void require_supported_torch(const std::string& version);

}  // namespace crosswire
