#include "harness/provision/wheels.h"

#include <fmt/format.h>

#include <array>
#include <future>
#include <regex>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/process.h"
#include "harness/base/text.h"
#include "harness/base/version.h"
#include "harness/provision/conda.h"
#include "harness/provision/folders.h"
#include "harness/provision/listing.h"
#include "harness/provision/provision.h"

namespace crosswire {
namespace {

// In order of preference. A release gets the first that it has a wheel for.
constexpr std::array kPythons = {"3.12", "3.11", "3.13", "3.10", "3.14", "3.15", "3.16"};

bool succeeds(const std::vector<std::string>& arguments) {
  return run_and_capture({arguments}, Capture::kOutputAndErrors).status == 0;
}

// conda-forge's comes first, as it is sure to have the headers and libpython.
std::string base_python(const std::string& version) {
  if (const auto prefix = provision({"python-" + version, "python=" + version, "pip"})) {
    return *prefix / "bin/python";
  }
  if (const auto found = find_program("python" + version); found && succeeds({*found, "-V"})) {
    return *found;
  }
  if (find_program("uv")) return version;
  throw Unusable(fmt::format(
      "this PyTorch needs Python {0}; put python{0}, micromamba or uv on the PATH", version));
}

std::vector<std::string> any_pip() {
  if (const auto python = find_program("python3");
      python && succeeds({*python, "-m", "pip", "-V"})) {
    return {*python, "-m", "pip"};
  }
  if (const auto uv = find_program("uv")) return {*uv, "tool", "run", "pip"};
  if (conda_manager()) return {base_python(kPythons[0]), "-m", "pip"};
  return {};
}

// uv installs whenever it is there, and has settings of its own. It cannot list versions, so pip is
// sent to the indices that uv would use.
std::vector<std::string> index_options(const std::string& index) {
  if (!index.empty()) return {"--index-url=" + index};
  const auto uv = find_program("uv");
  if (!uv) return {};
  const std::string output =
      run_and_capture({{*uv, "pip", "compile", "--emit-index-url", "--no-header", "-"}},
                      Capture::kOutputAndErrors)
          .output;
  std::vector<std::string> options;
  for (const std::string_view line : split(output, '\n')) {
    if (line.starts_with("--index-url ") || line.starts_with("--extra-index-url ")) {
      options.push_back(replace_all(std::string(line), " ", "="));
    }
  }
  return options;
}

std::vector<std::string> versions_for(const char* python, const std::string& index,
                                      std::vector<std::string> pip) {
  pip.insert(pip.end(), {"index", "versions", "torch", "--pre", "--only-binary=:all:",
                         "--retries=1", "--timeout=15", "--python-version", python});
  std::ranges::copy(index_options(index), std::back_inserter(pip));
  const std::string output = run_and_capture({pip}, Capture::kOutputAndErrors).output;
  std::vector<std::string> versions;
  for (const std::string_view line : split(output, '\n')) {
    constexpr std::string_view kLabel = "Available versions:";
    if (!line.starts_with(kLabel)) continue;
    for (const auto version : split(line.substr(kLabel.size()), ','))
      versions.emplace_back(trim(version));
  }
  return versions;
}

std::optional<nlohmann::json> search_index(const std::string& index) {
  std::vector<std::string> pip;
  try {
    pip = any_pip();
  } catch (const Unusable&) {
    return std::nullopt;  // With no connection there is no pip to be had, and no index either.
  }
  if (pip.empty()) return std::nullopt;
  std::map<std::string, std::future<std::vector<std::string>>> answers;
  for (const char* python : kPythons) {
    answers[python] = std::async(std::launch::async, versions_for, python, index, pip);
  }
  std::map<std::string, std::string> pythons;
  for (const char* python : kPythons) {
    for (const std::string& version : answers[python].get()) {
      // 2.3 has wheels for 3.12, where its Dynamo does not run.
      if (python != std::string_view("3.12") || VersionRange(">=2.4").contains(version)) {
        pythons.try_emplace(version, python);
      }
    }
  }
  if (pythons.empty()) return std::nullopt;
  return nlohmann::json(pythons);
}

std::vector<std::string> venv_arguments(const Wheel& wheel, const std::string& python) {
  std::string spec = wheel.file.empty() ? "torch==" + wheel.version : wheel.file;
  std::string name = fmt::format("torch-{}-pip", wheel.version);
  // A wheel that is built again keeps its name.
  if (!wheel.file.empty() && fs::exists(wheel.file)) {
    name += fmt::format(
        "-{:x}", static_cast<uint64_t>(fs::last_write_time(wheel.file).time_since_epoch().count()));
  }
  std::vector<std::string> arguments = {"--venv",
                                        python,
                                        wheel.index,
                                        name,
                                        spec,
                                        "--file",
                                        source_root() / "fixtures/releases/pip.txt"};
  if (contains(wheel.index, "/whl/cpu"))
    arguments.insert(arguments.end(), {"--triton-for", wheel.version});
  return arguments;
}

std::string python_for(const Wheel& wheel) {
  if (!wheel.file.empty()) return wheel.python.empty() ? kPythons[0] : wheel.python;
  const auto releases = wheel_releases(wheel.index);
  const std::string where = wheel.index.empty() ? "PyPI" : "that index";
  if (!releases) {
    throw Unusable(fmt::format(
        "setting up PyTorch {0} needs micromamba, mamba, conda, uv or pip on the PATH, and a "
        "connection to {1}.\nInstall one (https://mamba.readthedocs.io), or bring your own "
        "PyTorch:\n  python3 -m venv .venv && .venv/bin/pip install torch=={0} numpy gpytorch\n"
        "  ./crosswire run --python .venv/bin/python",
        wheel.version, where));
  }
  // As for pip, 2.6.0 stands for 2.6.0+cpu.
  for (const auto& [version, python] : *releases) {
    if (version == wheel.version || version.starts_with(wheel.version + '+')) return python;
  }
  throw Unusable(fmt::format("{} has no PyTorch {}; for a build of your own, use --python PATH",
                             where, wheel.version));
}

}  // namespace

Wheel wheel_at(const std::string& file) {
  static const std::regex kName(R"(torch-(\d[\w.+]*)-(?:\d\w*-)?(?:cp3(\d+)|py3)-.*\.whl)");
  const bool is_url = contains(file, "://");
  const fs::path path = file.substr(0, is_url ? file.find_first_of("#?") : file.npos);
  const std::string name = replace_all(path.filename().string().substr(0, 255), "%2B", "+");
  std::smatch parts;
  if (!std::regex_match(name, parts, kName)) {
    throw UsageError(fmt::format("{} is not named as a wheel of torch is", shell_quote(file)));
  }
  if (!is_url && !fs::is_regular_file(file)) {
    throw UsageError(fmt::format("there is no file {}", shell_quote(file)));
  }
  return {parts[1], "", is_url ? file : fs::absolute(file).string(),
          parts[2].matched ? "3." + parts.str(2) : ""};
}

std::optional<std::map<std::string, std::string>> wheel_releases(const std::string& index) {
  const auto listing = remembered_listing("pip " + index, [&] { return search_index(index); });
  if (!listing) return std::nullopt;
  return listing->get<std::map<std::string, std::string>>();
}

std::optional<fs::path> cached_from_wheel(const Wheel& wheel) {
  std::vector<std::string> arguments = venv_arguments(wheel, "");
  arguments.insert(arguments.begin(), "--cached");
  const auto prefix = provision(arguments);
  return prefix ? std::optional(*prefix / "bin/python") : std::nullopt;
}

fs::path provision_from_wheel(const Wheel& wheel) {
  if (const auto cached = cached_from_wheel(wheel)) return *cached;
  const std::string failure =
      fmt::format("could not set up PyTorch {} from its wheel; the cause is above", wheel.version);
  const auto prefix = provision(venv_arguments(wheel, base_python(python_for(wheel))), failure);
  if (!prefix) throw Unusable(failure);
  return *prefix / "bin/python";
}

}  // namespace crosswire
