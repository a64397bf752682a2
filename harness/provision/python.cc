#include "harness/provision/python.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "harness/base/errors.h"
#include "harness/base/text.h"
#include "harness/base/version.h"
#include "harness/provision/folders.h"

namespace crosswire {

bool Python::has(const std::string& package, const VersionRange& versions) const {
  const auto installed = packages.find(package);
  return installed != packages.end() && versions.contains(installed->second);
}

Python inspect_python(const std::filesystem::path& executable, const Variables& variables) {
  const Captured result = run_and_capture(
      {{executable, source_root() / "harness/provision/describe_python.py"}, variables},
      Capture::kOutputAndErrors);
  // The last line, as an interpreter's start-up files may print too.
  auto facts = nlohmann::json::parse(last_lines(result.output, 1), nullptr, false);
  if (result.status != 0 || !facts.is_object()) {
    throw Unusable(
        fmt::format("{} did not answer as Python 3.10 or newer would (exit status {})\n{}",
                    executable.string(), result.status, last_lines(result.output, 5)));
  }
  const nlohmann::json& torch = facts.at("torch");
  if (torch.is_null()) {
    throw Unusable(fmt::format("{} has no PyTorch; install it with: {} -m pip install torch",
                               executable.string(), shell_quote(executable.string())));
  }
  Python python;
  python.executable = facts.at("executable").get<std::string>();
  python.prefix = facts.at("prefix").get<std::string>();
  python.version = facts.at("version");
  python.torch_version = torch.at("version");
  // A build from an archive has no commit.
  if (torch.at("commit") != "Unknown") python.torch_commit = torch.at("commit");
  python.torch_cuda = torch.at("cuda");
  python.torch_root = torch.at("root").get<std::string>();
  facts.at("packages").get_to(python.packages);
  python.packages["torch"] = python.torch_version;
  facts["torch"].erase("commit");
  facts.erase("packages");
  // Virtual environments that share an interpreter and a PyTorch share what is built for them.
  facts.erase("executable");
  facts.erase("prefix");
  python.build_identity = facts.dump();
  require_supported_torch(python.torch_version);
  return python;
}

bool is_supported_torch(const std::string& version) {
  return VersionRange(">=2.3").contains(version);
}

void require_supported_torch(const std::string& version) {
  if (!is_supported_torch(version)) {
    throw Unusable(fmt::format("crosswire needs PyTorch 2.3 or newer, not {}", version));
  }
}

}  // namespace crosswire
