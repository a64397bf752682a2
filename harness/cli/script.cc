#include "harness/cli/script.h"

#include <fmt/format.h>

#include <regex>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/catalog/header.h"
#include "harness/cli/presentation.h"
#include "harness/env/dependencies.h"

namespace crosswire {
namespace {

Header header_of(const fs::path& script) {
  // Python also runs a folder or an archive that has a __main__.py.
  if (fs::is_directory(script) || script.extension() == ".zip" || script.extension() == ".pyz" ||
      script.extension() == ".ipynb") {
    return Header();
  }
  try {
    return parse_script_header(read_file(script, kMaxScriptMebibytes));
  } catch (const HeaderError& error) {
    throw UsageError(fmt::format("{}:{}: {}", script.string(), error.line, error.what()));
  } catch (const std::system_error& error) {
    throw UsageError(error.what());
  }
}

// What Python runs is a script even after --, which a name that starts with a dash needs.
bool is_script(const fs::path& path) {
  if (fs::is_directory(path)) return fs::exists(path / "__main__.py");
  const std::string extension = path.extension();
  return extension == ".py" || extension == ".ipynb" || extension == ".zip" ||
         extension == ".pyz" ||
         (fs::is_regular_file(path) && !find_program(path) && access(path.c_str(), X_OK) != 0);
}

// How many processes a launcher among these words is to start on each node, or 0.
int processes_asked_for(const std::vector<std::string>& words) {
  static const std::regex kCount(
      R"((?:^| )--(?:nproc[-_]per[-_]node|num[-_]processes|num[-_]gpus)[= ](\d{1,4})(?: |$))");
  std::smatch match;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string two = words[i] + ' ' + (i + 1 < words.size() ? words[i + 1] : "");
    const std::string start = two.substr(0, 1000);
    if (std::regex_search(start, match, kCount)) return std::stoi(match[1]);
  }
  return 0;
}

}  // namespace

Case script_as_case(const Options& options) {
  const std::vector<std::string>& words = options.command;
  const bool is_module = !words.empty() && words[0] == "-m";
  if (words.size() <= static_cast<size_t>(is_module)) {
    throw UsageError("check: name a script, -m MODULE, or -- COMMAND");
  }
  Case subject;
  if (is_module) {
    subject.module = words[1];
    subject.id = "-m " + words[1];
  } else if (options.is_command && !is_script(words[0])) {
    subject.program = words[0];
    for (const std::string& word : words)
      subject.id += (subject.id.empty() ? "" : " ") + shell_quote(word);
  } else {
    // Reading a pipe for its header would leave Python nothing to run.
    if (!fs::is_regular_file(words[0]) && !fs::is_directory(words[0])) {
      throw UsageError(fmt::format("check: there is no file {}{}", shell_quote(words[0]),
                                   is_script(words[0]) ? "" : "; put -- before a command"));
    }
    subject.id = words[0];
    subject.path = fs::current_path() / words[0];
    subject.header = header_of(subject.path);
  }
  Header& header = subject.header;
  const auto arguments = words.begin() + (is_module ? 2 : 1);
  if (arguments != words.end()) header.arguments.assign(arguments, words.end());
  header.as_check = true;
  header.shift = options.shift;
  if (options.shift && (subject.path.extension() != ".py" || header.ranks > 0)) {
    throw UsageError(
        "--shift takes a .py script that has no ranks; for a suite, use pytest --crosswire-shift");
  }
  if (options.nodes) {
    if (header.ranks % *options.nodes != 0) {
      throw UsageError(fmt::format("--nodes {}: the header's {} ranks cannot be shared out evenly",
                                   *options.nodes, header.ranks));
    }
    header.nodes = *options.nodes;
    if (header.nodes > 1) header.needs.push_back({Capability::kNodes, "several nodes"});
  }
  if (subject.path.empty()) {
    header.devices = std::clamp(processes_asked_for(words), header.devices, kMaxDevices);
  }
  header.known.clear();
  // A label such as +cu124 names the author's build, and this machine gets the one that suits it.
  for (Requirement& dependency : header.dependencies) {
    if (dependency.package != "torch" || pinned_release(header).empty()) continue;
    dependency.versions = VersionRange("==" + pinned_release(header));
  }
  return subject;
}

std::string rerun_check(const Options& options, const Environment& environment) {
  std::string command = "crosswire check" + repeated_options(options, environment);
  if (options.environment.seed == 0U) command += " --seed 0";
  if (options.nodes) command += fmt::format(" --nodes {}", *options.nodes);
  if (options.confirm) command += " --confirm";
  if (options.shift) command += " --shift";
  if (options.is_command || (options.command[0] != "-m" && options.command[0].starts_with('-'))) {
    command += " --";
  }
  for (const std::string& word : options.command) command += ' ' + shell_quote(word);
  return command;
}

}  // namespace crosswire
