#include "harness/provision/releases.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <regex>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/base/version.h"
#include "harness/provision/conda.h"
#include "harness/provision/folders.h"
#include "harness/provision/python.h"
#include "harness/provision/store.h"
#include "harness/provision/wheels.h"

namespace crosswire {
namespace {

std::string for_pip(const std::string& index) { return index == kPypi ? "" : index; }

std::optional<fs::path> cached_release(const std::string& version, const std::string& index,
                                       bool with_cuda) {
  if (auto found = index.empty() ? cached_from_conda(version, with_cuda) : std::nullopt)
    return found;
  return cached_from_wheel({version, for_pip(index)});
}

// 0 for a nightly, 1 for a candidate, and 2 for the release itself.
int maturity(const std::string& version) {
  const std::string open = version.substr(0, version.find('+'));
  if (contains(open, "dev")) return 0;
  return contains(open, "a") || contains(open, "b") || contains(open, "rc") ? 1 : 2;
}

}  // namespace

std::string default_release() {
  return std::string(trim(read_file(source_root() / "fixtures/releases/default")));
}

bool is_wheel(const std::string& torch) {
  return torch.substr(0, contains(torch, "://") ? torch.find_first_of("#?") : torch.npos)
      .ends_with(".whl");
}

std::string release_named_by(const std::string& torch) {
  static const std::regex kRelease(
      R"(\d{1,3}\.\d{1,3}(\.\d{1,3}((a|b|rc)\d+)?(\.(dev|post)\d+)?(\+[\w.]+)?)?)");
  if (is_wheel(torch)) return wheel_at(torch).version;
  if (torch.size() > 100 || !std::regex_match(torch, kRelease)) {
    throw UsageError(
        fmt::format("--torch takes a release such as {}, or a wheel, not {}; for any other build "
                    "use --python PATH",
                    default_release(), shell_quote(torch)));
  }
  return std::ranges::count(torch, '.') == 1 ? torch + ".0" : torch;
}

fs::path provision_release(const std::string& torch, const std::string& index, bool with_cuda) {
  const std::string version = release_named_by(torch);
  require_supported_torch(version);
  if (is_wheel(torch)) return provision_from_wheel(wheel_at(torch));
  if (const auto cached = cached_release(version, index, with_cuda)) return *cached;
  if (index.empty() && conda_manager()) {
    // If it cannot be asked, the attempt's own error says why.
    const auto listed = conda_releases(with_cuda);
    if (!listed || listed->contains(version)) return provision_from_conda(version, with_cuda);
  }
  return provision_from_wheel({version, for_pip(index)});
}

bool is_earlier_release(const std::string& one, const std::string& other) {
  const auto rank = [](const std::string& version) {
    return std::pair(Version::parse(version).value_or(Version()), maturity(version));
  };
  if (rank(one) != rank(other)) return rank(one) < rank(other);
  return strverscmp(one.c_str(), other.c_str()) < 0;
}

std::vector<Release> available_releases(const std::string& index, bool with_cuda) {
  std::map<std::string, Cost> costs;
  const auto wheels = wheel_releases(for_pip(index));
  const auto conda = index.empty() ? conda_releases(with_cuda) : std::nullopt;
  if (!wheels) {
    fmt::print(stderr, "crosswire: cannot list the releases of {}, so some may be missing\n",
               for_pip(index).empty() ? "PyPI" : "that index");
  }
  for (const auto& [version, python] : wheels.value_or(std::map<std::string, std::string>())) {
    costs[version] = Cost::kWheel;
  }
  for (const std::string& version : conda.value_or(std::set<std::string>()))
    costs[version] = Cost::kConda;
  for (const std::string& version : stored_versions()) {
    if (cached_release(version, index, with_cuda)) costs[version] = Cost::kCached;
  }
  std::vector<Release> releases;
  for (const auto& [version, cost] : costs) {
    if (is_supported_torch(version)) releases.push_back({version, cost});
  }
  std::ranges::sort(releases, is_earlier_release, &Release::version);
  return releases;
}

}  // namespace crosswire
