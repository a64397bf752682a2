#include "harness/build/runtime.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <thread>

#include "harness/base/digest.h"
#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/progress.h"
#include "harness/base/text.h"
#include "harness/build/build_tools.h"
#include "harness/provision/eviction.h"
#include "harness/provision/folders.h"
#include "harness/provision/seal.h"
#include "harness/provision/store.h"

namespace crosswire {
namespace {

constexpr const char* kRuntimeComponent = "runtime";

// Each part is tagged and sized, so that two different keys never join to the same text.
std::string tagged(std::string_view tag, std::string_view value) {
  return fmt::format("{} {}\n{}\n", tag, value.size(), value);
}

bool is_source(const std::string& name) {
  const bool is_code = name.ends_with(".cc") || name.ends_with(".h") || name.ends_with(".py") ||
                       name.ends_with(".tsv") || name == "CMakeLists.txt";
  return is_code && !name.starts_with('.') && !contains(name, "_test.") &&
         !name.starts_with("test_");
}

std::string describe_part(const Part& part) {
  std::set<fs::path> files = {"CMakeLists.txt", "harness/build/library_paths.cmake",
                              "harness/build/torch.cmake"};
  for (const fs::path& source : part.sources) {
    if (!fs::is_directory(source_root() / source)) {
      files.insert(source);
      continue;
    }
    for (const auto& entry : fs::recursive_directory_iterator(source_root() / source)) {
      if (entry.is_regular_file() && is_source(entry.path().filename())) {
        files.insert(source / entry.path().lexically_relative(source_root() / source));
      }
    }
  }
  std::string text = tagged("target", part.target);
  for (const std::string& definition : part.definitions) text += tagged("definition", definition);
  for (const fs::path& file : files) text += tagged(file.string(), read_file(source_root() / file));
  return text;
}

// A compiler's first error can be far above the end of its output.
std::string errors_in(const std::string& output) {
  auto lines = split(output, '\n');
  std::erase_if(lines, [](std::string_view line) { return !contains(line, " error: "); });
  lines.resize(std::min<size_t>(lines.size(), 10));
  return lines.size() > 1 || (!lines.empty() && !contains(lines[0], "ld returned"))
             ? fmt::format("{}", fmt::join(lines, "\n"))
             : last_lines(output, 30);
}

void run_cmake(const Part& part, std::vector<std::string> arguments, const Variables& variables,
               const fs::path& log) {
  arguments.insert(arguments.begin(), build_tools().cmake);
  const Captured result = run_and_capture({arguments, variables}, Capture::kOutputAndErrors);
  if (result.status == 0) return;
  if (contains(result.output, "No space left on device")) {
    throw Unusable(fmt::format("could not build {} in {}: the disk is full", part.description,
                               log.parent_path().string()));
  }
  write_file(log, result.output);
  throw BuildFailure(fmt::format("could not build {} for this PyTorch; the whole log is {}",
                                 part.description, log.string()),
                     errors_in(result.output));
}

void build_part(const Part& part, const Python& python, const fs::path& compiler,
                Variables variables, const fs::path& build, const fs::path& destination) {
  // An activated environment's flags would point at another LibTorch, and are not in the key.
  for (const char* name : {"CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CMAKE_PREFIX_PATH", "DESTDIR"}) {
    variables.erase(name);
  }
  const fs::path log = build.string() + ".log";
  // One translation unit for each library, as LibTorch's headers are most of the cost.
  std::vector<std::string> configure = {
      "-S", source_root(), "-B", build, "-G", build_tools().generator,
      fmt::format("-DCMAKE_MAKE_PROGRAM={}", build_tools().make_program),
      "-DCMAKE_CXX_COMPILER=" + compiler.string(), "-DCMAKE_BUILD_TYPE=Release",
      // Warnings and the compiler's garbage collection would take a tenth of the time.
      "-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG -w --param=ggc-min-heapsize=1000000",
      "-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0", "-DCROSSWIRE_HARNESS=OFF",
      "-DCROSSWIRE_PYTHON=" + python.executable.string(), "-DCROSSWIRE_CASES="};
  configure.insert(configure.end(), part.definitions.begin(), part.definitions.end());
  const auto jobs = std::to_string(std::max(1U, std::thread::hardware_concurrency()));
  const auto compile = [&](const char* few_headers) {
    configure.push_back(fmt::format("-DCROSSWIRE_FEW_HEADERS={}", few_headers));
    run_cmake(part, configure, variables, log);
    run_cmake(part, {"--build", build, "--target", part.target, "--parallel", jobs}, variables,
              log);
  };
  try {
    compile("ON");
  } catch (const BuildFailure&) {
    if (part.component != kRuntimeComponent) throw;
    fmt::print(stderr, "crosswire: trying again with all of LibTorch's headers\n");
    compile("OFF");
  }
  const fs::path draft = build / "installed";
  fs::remove_all(draft);
  run_cmake(part, {"--install", build, "--component", part.component, "--prefix", draft}, variables,
            log);
  seal(draft);
  hold(draft);  // The hold goes with it.
  fs::rename(draft, destination);
}

}  // namespace

fs::path choose_compiler(const Python& python) {
  // A system interpreter's prefix is /usr, whose compiler is no better than the one in CXX.
  const std::string own = python.is_conda() ? (python.prefix / "bin/g++").string() : "";
  for (const std::string& name : {own, inherited_variables()["CXX"], std::string("g++")}) {
    if (const auto found = find_program(name)) return *found;
  }
  return build_tools().compiler;
}

BuildFailure::BuildFailure(std::string what_failed, std::string errors)
    : Unusable(errors + '\n' + what_failed),
      summary(std::move(what_failed)),
      output(std::move(errors)) {}

fs::path ensure_part(const Part& part, const Python& python, const fs::path& compiler,
                     const Variables& variables) {
  const std::string toolchain =
      tagged("python", python.build_identity) + tagged("compiler", compiler.string()) +
      tagged("compiler version",
             run_and_capture({{compiler, "--version"}, variables}, Capture::kOutput).output);
  const std::string name = "torch-" + python.torch_version + '-';
  fs::path runtime = cache_root() / "runtimes" / (name + digest(toolchain + describe_part(part)));
  if (hold(runtime) && is_intact(runtime)) return runtime;

  // The build tree outlives a change of sources, so that an edit rebuilds only what it touches.
  const fs::path build = cache_root() / "builds" /
                         (name + digest(toolchain + tagged("sources", source_root().string()) +
                                        tagged("cmake", build_tools().cmake) +
                                        tagged("generator", build_tools().generator)));
  fs::create_directories(runtime.parent_path());
  fs::create_directories(build.parent_path());
  const Fd lock = lock_file(build.parent_path() / (name + digest(toolchain) + ".lock"),
                            "waiting for another process to build the runtime");
  if (hold(runtime) && is_intact(runtime)) return runtime;
  if (fs::exists(runtime)) {
    fmt::print(stderr, "crosswire: {} is damaged, and is built again\n", runtime.string());
    remove_stored(runtime);
    fs::remove_all(build);  // Whatever damaged the one may have damaged the other.
  }

  fmt::print(stderr, "crosswire: building {} for torch {} (once)\n", part.description,
             python.torch_version);
  const Progress progress(fmt::format("building for torch {}", python.torch_version));
  while (!hold(build)) fs::create_directories(build);
  build_part(part, python, compiler, variables, build, runtime);
  fmt::print(stderr, "crosswire: built in {:.0f} s\n", progress.seconds());
  trim_cache();
  return runtime;
}

fs::path ensure_runtime(const Python& python, const fs::path& compiler,
                        const Variables& variables) {
  const Part runtime{"the emulator, probes and worker",
                     "all",
                     kRuntimeComponent,
                     {"fixtures", "harness/pytest_plugin", "reference_impl/python/crosswire"}};
  return ensure_part(runtime, python, compiler, variables);
}

}  // namespace crosswire
