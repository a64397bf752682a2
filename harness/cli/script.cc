#include "harness/cli/script.h"

#include <fmt/format.h>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/text.h"
#include "harness/catalog/header.h"
#include "harness/cli/presentation.h"

namespace crosswire {
namespace {

Header header_of(const fs::path& script) {
  // Python also runs a folder or an archive that has a __main__.py.
  if (fs::is_directory(script) || script.extension() == ".zip" || script.extension() == ".pyz") {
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

}  // namespace

Case script_as_case(const Options& options) {
  const std::vector<std::string>& words = options.command;
  const bool is_module = !words.empty() && words[0] == "-m";
  if (words.size() <= static_cast<size_t>(is_module)) {
    throw UsageError("check: name a script, or -m MODULE");
  }
  Case subject;
  if (is_module) {
    subject.module = words[1];
    subject.id = "-m " + words[1];
  } else {
    // Reading a pipe for its header would leave Python nothing to run.
    if (!fs::is_regular_file(words[0]) && !fs::is_directory(words[0])) {
      throw UsageError(fmt::format("check: there is no file {}", shell_quote(words[0])));
    }
    subject.id = words[0];
    subject.path = fs::current_path() / words[0];
    subject.header = header_of(subject.path);
  }
  Header& header = subject.header;
  const auto arguments = words.begin() + (is_module ? 2 : 1);
  if (arguments != words.end()) header.arguments.assign(arguments, words.end());
  header.as_check = true;
  header.known.clear();
  return subject;
}

std::string rerun_check(const Options& options, const Environment& environment) {
  std::string command = "crosswire check" + repeated_options(options, environment);
  if (options.environment.seed == 0U) command += " --seed 0";
  if (options.command[0] != "-m" && options.command[0].starts_with('-')) command += " --";
  for (const std::string& word : options.command) command += ' ' + shell_quote(word);
  return command;
}

}  // namespace crosswire
