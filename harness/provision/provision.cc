#include "harness/provision/provision.h"

#include "harness/base/errors.h"
#include "harness/base/process.h"
#include "harness/base/text.h"
#include "harness/provision/folders.h"

namespace crosswire {

std::optional<std::filesystem::path> provision(std::vector<std::string> arguments,
                                               const std::string& advice) {
  constexpr int kNoMeans = 3;
  const auto shell = find_program("bash");
  if (!shell) throw Unusable("setting up an environment needs bash, and it is not on the PATH");
  // Not every archive keeps the script's mode.
  arguments.insert(arguments.begin(), {*shell, source_root() / "harness/provision/provision.sh"});
  Command command{std::move(arguments)};
  command.variables["CROSSWIRE_CACHE_DIR"] = cache_root();
  const Captured result = run_and_capture(command, Capture::kOutput);
  if (result.status == kNoMeans) return std::nullopt;
  if (result.status != 0) {
    throw Unusable(advice.empty() ? "could not set up an environment; the cause is above" : advice);
  }
  return trim(result.output);
}

}  // namespace crosswire
