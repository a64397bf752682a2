#include "harness/env/releases.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/process.h"
#include "harness/base/text.h"
#include "harness/base/version.h"
#include "harness/env/folders.h"
#include "harness/env/python.h"

namespace crosswire {
namespace {

constexpr int kNoPackageManager = 3;

fs::path release_table() { return source_root() / "fixtures/releases"; }

std::vector<std::string> packages_of(const std::string& version, bool with_cuda) {
  const fs::path pinned = release_table() / (version + (with_cuda ? "-cuda.txt" : ".txt"));
  if (fs::exists(pinned)) return {"--file", pinned};
  // Dynamo gained Python 3.12 in 2.4, and 3.13 in 2.6.
  const char* python = VersionRange("<2.4").contains(version)   ? "python>=3.10,<3.12"
                       : VersionRange("<2.6").contains(version) ? "python>=3.10,<3.13"
                                                                : "python>=3.10,<3.14";
  if (!with_cuda) return {fmt::format("pytorch={}=cpu*", version), python};
  // The package manager picks the CUDA version that the driver runs.
  return {fmt::format("pytorch={}=cuda*", version), python, "cuda-version>=12"};
}

}  // namespace

std::string default_release() { return std::string(trim(read_file(release_table() / "default"))); }

std::string full_release(std::string version) {
  if (!std::regex_match(version, std::regex(R"(\d{1,3}\.\d{1,3}(\.\d{1,3})?)"))) {
    throw UsageError(
        fmt::format("--torch takes a release such as {}, not {}; for any other build "
                    "use --python PATH",
                    default_release(), shell_quote(version)));
  }
  if (std::ranges::count(version, '.') == 1) version += ".0";
  return version;
}

fs::path provision_release(std::string version, bool with_cuda,
                           const std::vector<std::string>& extra_packages) {
  version = full_release(version);
  require_supported_torch(version);

  Command command{packages_of(version, with_cuda)};
  command.arguments.insert(command.arguments.begin(),
                           {source_root() / "harness/env/provision.sh",
                            "torch-" + version + (with_cuda ? "-cuda" : "")});
  command.arguments.insert(command.arguments.end(), {"--file", release_table() / "common.txt"});
  command.arguments.insert(command.arguments.end(), extra_packages.begin(), extra_packages.end());
  command.variables["CROSSWIRE_CACHE_DIR"] = cache_root();
  const Captured result = run_and_capture(command, Capture::kOutput);
  if (result.status == kNoPackageManager) {
    throw Unusable(fmt::format(
        "setting up PyTorch {0} needs micromamba, mamba or conda, and none is on the PATH.\n"
        "Install one (https://mamba.readthedocs.io), or bring your own PyTorch:\n"
        "  python3 -m venv .venv && .venv/bin/pip install torch=={0} numpy gpytorch\n"
        "  ./crosswire run --python .venv/bin/python",
        version));
  }
  if (result.status != 0 && with_cuda) {
    throw Unusable(
        fmt::format("could not set up a CUDA build of PyTorch {} from conda-forge; the cause is "
                    "above. Use --python PATH for a build of your own, or --devices emulated",
                    version));
  }
  if (result.status != 0) {
    throw Unusable(
        fmt::format("could not set up PyTorch {} from conda-forge; the cause is above. "
                    "If it has no such release, use --python PATH",
                    version));
  }
  return fs::path(trim(result.output)) / "bin/python";
}

}  // namespace crosswire
