#include "harness/provision/conda.h"

#include <fmt/format.h>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/process.h"
#include "harness/base/version.h"
#include "harness/provision/folders.h"
#include "harness/provision/listing.h"
#include "harness/provision/provision.h"

namespace crosswire {
namespace {

std::vector<std::string> conda_arguments(const std::string& version, bool with_cuda) {
  const fs::path table = source_root() / "fixtures/releases";
  const std::string name = version + (with_cuda ? "-cuda" : "");
  std::vector<std::string> arguments = {"torch-" + name};
  if (const fs::path pinned = table / (name + ".txt"); fs::exists(pinned)) {
    arguments.insert(arguments.end(), {"--file", pinned});
  } else {
    arguments.push_back(fmt::format("pytorch={}={}*", version, with_cuda ? "cuda" : "cpu"));
    // Dynamo gained Python 3.12 in 2.4, and 3.13 in 2.6. Later builds exist only where it works.
    arguments.emplace_back(VersionRange("<2.4").contains(version)    ? "python>=3.10,<3.12"
                           : VersionRange("<2.6").contains(version)  ? "python>=3.10,<3.13"
                           : VersionRange("<2.17").contains(version) ? "python>=3.10,<3.14"
                                                                     : "python>=3.10");
    // The package manager picks the CUDA version that the driver runs.
    if (with_cuda) arguments.emplace_back("cuda-version>=12");
  }
  arguments.insert(arguments.end(), {"--file", table / "common.txt"});
  if (!with_cuda) arguments.insert(arguments.end(), {"--triton-for", version});
  return arguments;
}

std::optional<nlohmann::json> search_conda(const fs::path& manager) {
  const Captured result = run_and_capture(
      {{manager, "search", "--json", "--override-channels", "--channel", "conda-forge", "pytorch"}},
      Capture::kOutput);
  const auto answer = nlohmann::json::parse(result.output, nullptr, false);
  if (result.status != 0 || !answer.is_object()) return std::nullopt;
  // conda lists the builds under the package's name, and mamba under "result".
  const auto builds = answer.value(
      nlohmann::json::json_pointer(answer.contains("pytorch") ? "/pytorch" : "/result/pkgs"),
      nlohmann::json::array());
  std::map<std::string, std::set<std::string>> versions;
  for (const auto& build : builds) {
    const bool is_cuda = build.value("build", "").starts_with("cuda");
    versions[is_cuda ? "cuda" : "cpu"].insert(build.value("version", ""));
  }
  if (versions.empty()) return std::nullopt;
  return nlohmann::json(versions);
}

}  // namespace

std::optional<fs::path> conda_manager() {
  Variables variables = inherited_variables();
  for (const std::string& name : std::vector<std::string>{
           "micromamba", "mamba", "conda", variables["MAMBA_EXE"], variables["CONDA_EXE"]}) {
    if (auto found = find_program(name)) return found;
  }
  return std::nullopt;
}

std::optional<std::set<std::string>> conda_releases(bool with_cuda) {
  const auto manager = conda_manager();
  if (!manager) return std::nullopt;
  const auto listing = remembered_listing("conda-forge", [&] { return search_conda(*manager); });
  if (!listing) return std::nullopt;
  return listing->value(with_cuda ? "cuda" : "cpu", std::set<std::string>());
}

std::optional<fs::path> cached_from_conda(const std::string& version, bool with_cuda) {
  std::vector<std::string> arguments = conda_arguments(version, with_cuda);
  arguments.insert(arguments.begin(), "--cached");
  const auto prefix = provision(arguments);
  return prefix ? std::optional(*prefix / "bin/python") : std::nullopt;
}

fs::path provision_from_conda(const std::string& version, bool with_cuda,
                              const std::vector<std::string>& extra_packages) {
  std::vector<std::string> arguments = conda_arguments(version, with_cuda);
  arguments.insert(arguments.end(), extra_packages.begin(), extra_packages.end());
  const auto prefix = provision(
      arguments, fmt::format("could not set up {}PyTorch {} from conda-forge; the cause is above. "
                             "Try --index pypi, or --python PATH for a build of your own{}",
                             with_cuda ? "a CUDA build of " : "", version,
                             with_cuda ? ", or --devices emulated, which needs no CUDA" : ""));
  if (!prefix) throw Unusable("this needs micromamba, mamba or conda, and none is on the PATH");
  return *prefix / "bin/python";
}

}  // namespace crosswire
