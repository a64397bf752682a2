#include "harness/env/reference.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/build/build_tools.h"
#include "harness/build/runtime.h"
#include "harness/catalog/catalog.h"
#include "harness/env/dependencies.h"

namespace crosswire {
namespace {

Part python_package() {
  return {"the Python package crosswire", "crosswire_native", "python", {"reference_impl"}};
}

Built build(const Part& part, const char* product, const Environment& environment) {
  try {
    const Variables plain = without_provider(environment.variables);
    return {ensure_part(part, environment.python, environment.compiler, plain) / product};
  } catch (const BuildFailure& failure) {
    return {{}, failure.summary, /*failed=*/true, failure.output};
  }
}

// Such a LibTorch cannot share a std::string with any GoogleTest that a package manager has.
bool has_old_string_abi(const Environment& environment) {
  constexpr std::string_view kDeviceFromOldString = "_ZN3c106DeviceC1ERKSs";
  return contains(read_file(environment.python.torch_root / "lib/libc10.so"), kDeviceFromOldString);
}

Built build_program(const fs::path& folder, const Environment& environment) {
  if (build_tools().gtest_folder.empty()) {
    return {{}, "needs GoogleTest; install it (libgmock-dev), and build crosswire afresh"};
  }
  if (has_old_string_abi(environment)) {
    return {{}, "needs a PyTorch with the C++11 ABI, such as conda-forge's, or PyPI's from 2.7"};
  }
  Part part{"the C++ cases in " + folder.filename().string(),
            "crosswire-cases",
            "cases",
            {"fixtures", "reference_impl", folder}};
  // All of the folder's, not the chosen ones, so that one build serves every choice.
  std::vector<std::string> sources;
  for (const Case& found : find_cases({folder})) {
    if (found.language != Language::kCpp || found.path.parent_path() != folder) continue;
    sources.push_back(found.path);
    part.sources.insert(found.path);
  }
  part.definitions = {fmt::format("-DCROSSWIRE_CASES={}", fmt::join(sources, ";")),
                      fmt::format("-DGTest_DIR={}", build_tools().gtest_folder),
                      fmt::format("-Dnlohmann_json_DIR={}", build_tools().json_folder)};
  return build(part, "bin/crosswire-cases", environment);
}

bool imports_reference(const Case& subject) {
  return std::ranges::count(subject.header.dependencies, "crosswire", &Requirement::package) > 0;
}

void add_python_package(Environment& environment) {
  environment.python_package = build(python_package(), "site", environment);
  if (const fs::path& site = environment.python_package.path; !site.empty()) {
    environment.variables["PYTHONPATH"].insert(0, site.string() + ':');
  }
}

}  // namespace

fs::path ensure_python_package(const Python& python, const Variables& variables) {
  return ensure_part(python_package(), python, choose_compiler(python), variables) / "site";
}

void build_for_cases(const std::vector<Case>& cases, Environment& environment) {
  for (const Case& subject : cases) {
    const fs::path folder = subject.path.parent_path();
    if (subject.language == Language::kCpp && !environment.programs.contains(folder)) {
      environment.programs[folder] = build_program(folder, environment);
    }
  }
  if (std::ranges::any_of(cases, imports_reference)) add_python_package(environment);
  for (const Case& subject : cases) add_dependencies(subject, environment);
}

const Built* part_needed_by(const Case& subject, const Environment& environment) {
  if (subject.language == Language::kCpp)
    return &environment.programs.at(subject.path.parent_path());
  return imports_reference(subject) ? &environment.python_package : nullptr;
}

}  // namespace crosswire
