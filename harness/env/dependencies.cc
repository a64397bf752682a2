#include "harness/env/dependencies.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <regex>

#include "harness/base/digest.h"
#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/progress.h"
#include "harness/base/text.h"
#include "harness/provision/conda.h"
#include "harness/provision/eviction.h"
#include "harness/provision/folders.h"
#include "harness/provision/store.h"

namespace crosswire {
namespace {

bool needs_installing(const Header& header, const Python& python) {
  bool is_missing = header.requirements.size() > header.dependencies.size();
  for (const Requirement& dependency : header.dependencies) {
    if (python.has(dependency.package, dependency.versions)) continue;
    // These two are the environment itself.
    if (dependency.package == "torch" || dependency.package == "crosswire") return false;
    is_missing = true;
  }
  // Extras bring in what a version does not show.
  return is_missing || std::ranges::any_of(header.requirements,
                                           [](const auto& text) { return contains(text, "["); });
}

// PyPI's builds of these link PyPI's PyTorch, so conda-forge's take their place.
constexpr std::array kCompanions = {"torchvision", "torchaudio"};

void replace_companions(const fs::path& site, const Environment& environment) {
  const Python& python = environment.python;
  if (!python.is_conda()) return;
  for (const std::string name : kCompanions) {
    if (!fs::exists(site / name)) continue;
    const fs::path other = hold_environment([&] {
      return provision_from_conda(
          environment.release, !python.torch_cuda.empty(),
          {name, "python=" + python.version.substr(0, python.version.rfind('.'))});
    });
    fs::remove_all(site / name);
    fs::create_directory_symlink(
        other.parent_path().parent_path() /
            python.torch_root.parent_path().lexically_relative(python.prefix) / name,
        site / name);
  }
}

// False also if the environment that a companion is linked from has been evicted.
bool hold_packages(const fs::path& site) {
  return hold(site) && std::ranges::all_of(kCompanions, [&](const char* name) {
           if (!fs::is_symlink(site / name)) return true;
           // It is PREFIX/lib/pythonX.Y/site-packages/NAME.
           return hold((fs::read_symlink(site / name) / "../../../..").lexically_normal());
         });
}

fs::path install(std::vector<std::string> requirements, const Environment& environment) {
  std::erase(requirements, "crosswire");
  const Python& python = environment.python;
  const std::string list = fmt::format("{}", fmt::join(requirements, ", "));
  fs::path site =
      cache_root() / "packages" /
      fmt::format("torch-{}-{}", environment.release, digest(python.prefix.string() + '\n' + list));
  if (hold_packages(site)) return site;
  fs::create_directories(site.parent_path());
  const Fd lock = lock_file(site.string() + ".lock", "waiting for another process to install them");
  if (hold_packages(site)) return site;
  if (fs::exists(site)) remove_stored(site);

  fmt::print(stderr, "crosswire: installing {} with pip (once)\n", printable(list));
  const Progress progress("installing");
  const TemporaryFolder draft(site.parent_path());
  Command command{{python.executable, source_root() / "harness/provision/install_packages.py",
                   draft.path(), python.is_conda() ? environment.release : python.torch_version},
                  without_provider(environment.variables)};
  command.variables.erase("PYTHONPATH");
  command.arguments.insert(command.arguments.end(), requirements.begin(), requirements.end());
  const Captured result = run_and_capture(command, Capture::kOutputAndErrors);
  if (result.status != 0) {
    throw Unusable(
        fmt::format("pip could not install {}:\n{}", list, last_lines(trim(result.output), 4)));
  }
  replace_companions(draft.path() / "site", environment);
  hold(draft.path() / "site");
  fs::rename(draft.path() / "site", site);
  trim_cache();
  return site;
}

}  // namespace

void add_dependencies(const Case& subject, Environment& environment) {
  const Header& header = subject.header;
  const bool cannot_run = environment.provider.lacks(header) != nullptr;
  if (environment.release.empty() || cannot_run || !needs_installing(header, environment.python)) {
    return;
  }
  Additions& additions = environment.additions[subject.id];
  additions.python = environment.python;
  try {
    additions.site = install(header.requirements, environment);
    Variables variables = without_provider(environment.variables);
    prepend_to_list(variables["PYTHONPATH"], additions.site);
    auto packages = inspect_python(environment.python.executable, variables).packages;
    packages.merge(additions.python.packages);
    additions.python.packages = std::move(packages);
  } catch (const Unusable& failure) {
    additions.obstacle = failure.what();
  }
}

std::string pinned_release(const Header& header) {
  static const std::regex kPin(R"( *== *(\d+\.\d+(\.\d+)?)(\+[\w.]+)? *)");
  for (const Requirement& dependency : header.dependencies) {
    std::smatch pin;
    if (dependency.package == "torch" && std::regex_match(dependency.versions.text(), pin, kPin)) {
      return pin[1];
    }
  }
  return {};
}

}  // namespace crosswire
