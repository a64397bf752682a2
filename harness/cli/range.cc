#include "harness/cli/range.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <set>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/build/runtime.h"
#include "harness/cli/presentation.h"
#include "harness/env/reference.h"

namespace crosswire {
namespace {

// `entry` is a release, a wheel, or an interpreter. A path is relative to `folder`.
Build build_for(const std::string& entry, const fs::path& folder, const Options& options) {
  Build build{public_url(entry), options};
  EnvironmentChoice& choice = build.options.environment;
  if (!is_wheel(entry) && contains(entry, "/")) {
    choice.python = folder / entry;
    choice.index.clear();
    return build;
  }
  choice.torch = is_wheel(entry) && !contains(entry, "://") ? (folder / entry).string() : entry;
  const std::string release = release_named_by(choice.torch);
  if (!is_wheel(entry)) build.name = release;
  return build;
}

std::vector<Build> builds_in_file(const Options& options) {
  const fs::path file = options.range.builds;
  if (!fs::exists(file) || fs::is_directory(file))
    throw UsageError(fmt::format("--builds: there is no file {}", shell_quote(file.string())));
  std::string text = read_file(file);
  if (constexpr std::string_view kMark = "\xEF\xBB\xBF"; text.starts_with(kMark))
    text.erase(0, kMark.size());
  if (contains(text, std::string_view("\0", 1)))
    throw UsageError(file.string() + " is not UTF-8 text");
  std::vector<Build> builds;
  size_t number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (trim(line).empty() || trim(line).starts_with('#')) continue;
    try {
      builds.push_back(build_for(std::string(trim(line)), file.parent_path(), options));
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}:{}: {}", file.string(), number, error.what()));
    }
  }
  if (builds.empty()) throw UsageError(file.string() + " lists no build");
  return builds;
}

std::vector<Build> builds_in_registry(const Options& options, int devices) {
  static const std::regex kFinal(R"([\d.]+)");
  const EnvironmentChoice& choice = options.environment;
  std::vector<Build> builds;
  for (const Release& release : available_releases(choice.index, wants_cuda(choice, devices))) {
    if (!contains(choice.index, "://") && !std::regex_match(release.version, kFinal)) continue;
    builds.push_back({release.version, options, release.cost});
    builds.back().options.environment.torch = release.version;
  }
  if (builds.empty()) {
    throw Unusable(
        "no release is cached, and none could be listed, which takes a connection, and "
        "micromamba, mamba, conda, uv or pip; for builds of your own, use --builds FILE");
  }
  return builds;
}

std::ptrdiff_t position_in(const std::vector<Build>& builds, const char* flag,
                           const std::string& end) {
  const auto found = std::ranges::find_if(builds, [&](const Build& build) {
    const std::string open = build.name.substr(0, build.name.find('+'));
    return build.name == end || open == end || open == end + ".0";
  });
  if (found != builds.end()) return found - builds.begin();
  std::string names;
  for (const Build& build : builds) names += ' ' + build.name;
  throw UsageError(fmt::format("{} {}: there is no such build to be had; there are{}", flag,
                               shell_quote(end), shortened(names, 600)));
}

}  // namespace

std::vector<Build> builds_in_range(const Options& options, int devices) {
  const RangeOptions& range = options.range;
  std::vector<Build> builds;
  for (const std::string& release : range.releases)
    builds.push_back(build_for(release, "", options));
  if (!range.builds.empty()) builds = builds_in_file(options);
  if (builds.empty()) builds = builds_in_registry(options, devices);
  std::set<std::string> names;
  for (const Build& build : builds) {
    if (!names.insert(build.name).second)
      throw UsageError(fmt::format("{} is listed twice", build.name));
  }
  const auto first = range.from.empty() ? 0 : position_in(builds, "--from", range.from);
  const auto last =
      range.to.empty() ? std::ssize(builds) - 1 : position_in(builds, "--to", range.to);
  if (first > last)
    throw UsageError("--from must be the older build, and --to the newer; swap them");
  return {builds.begin() + first, builds.begin() + last + 1};
}

std::optional<Environment> prepare_build(const Build& build, const std::vector<Case>& cases,
                                         int devices, std::string& obstacle) {
  try {
    Environment environment =
        prepare_environment(build.options.environment, devices, neutral_variables());
    build_for_cases(cases, environment);
    return environment;
  } catch (const UsageError&) {
    throw;
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "crosswire: {}\n", printable(error.what()));
    const auto* failure = dynamic_cast<const BuildFailure*>(&error);
    obstacle = failure ? failure->summary : error.what();
    return std::nullopt;
  }
}

}  // namespace crosswire
