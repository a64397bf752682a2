#include "harness/provision/overlay.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/text.h"

namespace crosswire {
namespace {

// These belong to the binary, whatever a checkout has under the same names.
bool is_binarys(const fs::path& relative) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"torch/bin", "torch/include", "torch/lib", "torch/share", "torch/test", "torch/version.py"});
  return std::ranges::find(kNames, relative.string()) != kNames.end();
}

// Folders are made and files are linked, so that nothing is ever written into the installation.
void mirror(const fs::path& installed, const fs::path& site, const fs::path& relative) {
  if (!fs::is_directory(installed / relative) || is_binarys(relative)) {
    fs::create_symlink(installed / relative, site / relative);
    return;
  }
  fs::create_directory(site / relative);
  for (const auto& entry : fs::directory_iterator(installed / relative)) {
    mirror(installed, site, relative / entry.path().filename());
  }
}

void replace_module(const fs::path& source, const fs::path& target) {
  fs::create_directories(target.parent_path());
  fs::remove(target);
  fs::copy_file(source, target);
  // Some bytecode is trusted without a look at its source.
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(target.parent_path() / "__pycache__", absent)) {
    if (entry.path().filename().string().starts_with(target.stem().string() + '.'))
      fs::remove(entry);
  }
}

size_t replace_modules(const fs::path& checkout, const fs::path& site, const fs::path& relative) {
  const fs::path source = checkout / relative;
  const fs::path target = site / relative;
  if (is_binarys(relative)) return 0;
  if (fs::is_directory(fs::symlink_status(source))) {
    size_t count = 0;
    for (const auto& entry : fs::directory_iterator(source)) {
      count += replace_modules(checkout, site, relative / entry.path().filename());
    }
    return count;
  }
  if (source.extension() != ".py" || !fs::is_regular_file(source)) return 0;
  if (fs::exists(target) && read_file(target) == read_file(source)) return 0;
  // The release's package would hide the checkout's module of the same name.
  if (const fs::path package = fs::path(relative).replace_extension() / "__init__.py";
      !fs::exists(checkout / package) && !is_binarys(package.parent_path())) {
    fs::remove(site / package);
  }
  replace_module(source, target);
  return 1;
}

}  // namespace

void check_overlay(const fs::path& checkout) {
  if (!fs::is_regular_file(checkout / "torch/__init__.py")) {
    throw UsageError(
        fmt::format("--overlay {}: it has no torch/__init__.py; name the root of a "
                    "PyTorch checkout",
                    checkout.string()));
  }
}

size_t lay_over(const fs::path& checkout, const fs::path& site, Environment& environment) {
  const fs::path installed = environment.python.torch_root.parent_path();
  size_t replaced = 0;
  for (const char* package : {"torch", "torchgen", "functorch"}) {
    if (!fs::is_directory(checkout / package) || !fs::is_directory(installed / package)) continue;
    mirror(installed, site, package);
    replaced += replace_modules(checkout, site, package);
  }
  environment.variables["PYTHONPATH"] += ':' + site.string();
  environment.python.torch_root = site / "torch";
  return replaced;
}

bool is_misfit(std::string_view error) {
  constexpr auto kBinary = std::to_array<std::string_view>({"'torch._C", "'_OpNamespace'"});
  return error.starts_with("ImportError") || contains(error, "incompatible function arguments") ||
         contains(error, "incompatible constructor arguments") ||
         (contains(error, "has no attribute") &&
          std::ranges::any_of(kBinary, [&](auto name) { return contains(error, name); }));
}

}  // namespace crosswire
