// Chooses where a PyTorch release comes from: the cache, conda-forge, or else PyPI.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace crosswire {

// For an index: pip's own, as against conda-forge.
inline constexpr const char* kPypi = "pypi";

std::string default_release();

// A path or a URL, which may end in a fragment such as #sha256=.
bool is_wheel(const std::string& torch);

// Such as 2.6.0, from that, 2.6 or a wheel's path. Throws UsageError.
std::string release_named_by(const std::string& torch);

// The interpreter of a cached environment with that PyTorch, which is made first if need be.
std::filesystem::path provision_release(const std::string& torch, const std::string& index,
                                        bool with_cuda);

// The order of releases, in which a nightly or a candidate precedes the release that it leads to.
bool is_earlier_release(const std::string& one, const std::string& other);

// What it takes to run a release, the least first.
enum class Cost : char { kCached, kConda, kWheel };

struct Release {
  std::string version;
  Cost cost = Cost::kWheel;
};

// All that crosswire supports and can get, the oldest first. With no connection, those it last saw.
std::vector<Release> available_releases(const std::string& index, bool with_cuda);

}  // namespace crosswire
