#include <fmt/format.h>
#include <sched.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "config.h"
#include "harness/base/errors.h"
#include "harness/base/suggestion.h"
#include "harness/base/text.h"
#include "harness/cli/grammar.h"

namespace crosswire {
namespace {

// The cores that this process may use, which in a container are fewer than the machine's.
int default_jobs() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::clamp(CPU_COUNT(&cores), 1, 8) : 1;
}

// Takes what follows `check`'s own options off the command line, as all of that is the script's.
void take_script(const CLI::App& check, std::vector<std::string>& words, Options& options) {
  if (words.empty() || words[0] != check.get_name()) return;
  size_t end = 1;
  while (end < words.size() && words[end].starts_with('-') && words[end] != "-m" &&
         words[end] != "--") {
    const CLI::Option* option = check.get_option_no_throw(words[end++]);
    if (option && option->get_items_expected_min() > 0 && end < words.size()) ++end;
  }
  options.is_command = end < words.size() && words[end] == "--";
  const auto first = static_cast<std::ptrdiff_t>(end) + (options.is_command ? 1 : 0);
  options.command.assign(words.begin() + first, words.end());
  words.resize(end);
}

const CLI::App& innermost(const CLI::App& app) {
  const CLI::App* command = &app;
  while (!command->get_subcommands().empty()) command = command->get_subcommands()[0];
  return *command;
}

// A word that was not understood is the likely cause of whatever else went wrong.
void refuse_unknown_word(const CLI::App& app) {
  const CLI::App& command = innermost(app);
  const std::vector<std::string> unknown = app.remaining(/*recurse=*/true);
  if (unknown.empty() || unknown[0] == "--") return;
  const std::string word = unknown[0].substr(0, unknown[0].find('='));
  std::vector<std::string> names;
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group().empty() || !word.starts_with('-')) continue;
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  for (const CLI::App* sub : command.get_subcommands({})) {
    if (!sub->get_group().empty() && !word.starts_with('-')) names.push_back(sub->get_name());
  }
  const std::string guess = suggestion(word, names);
  throw UsageError(fmt::format("{} has no {} {}{}", command.get_name(),
                               word.starts_with('-') ? "option"
                               : names.empty()       ? "place for"
                                                     : "command",
                               shell_quote(word), guess.empty() ? "; see --help" : guess));
}

int dispatch(std::vector<std::string> words) {
  Options options;
  options.run.jobs = default_jobs();
  CLI::App app(
      "Reproduces and explains PyTorch's wrong-device bugs, on any number of GPUs or none.",
      "crosswire");
  app.set_version_flag("--version", config::kVersion);
  app.require_subcommand(0, 1);
  const Handlers handlers = add_commands(app, options);
  app.footer("Example: crosswire run cache/no-input-graph --torch 2.6.0");

  take_script(*app.get_subcommand("check"), words, options);
  try {
    app.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    refuse_unknown_word(app);
    throw UsageError(fmt::format("{}; see --help", error.what()));
  }
  if (const auto handler = handlers.find(&innermost(app)); handler != handlers.end())
    return handler->second(options);
  fmt::print(stderr, "{}", app.help());
  return kExitUsage;
}

// Told from the words alone, as they may not parse.
bool is_git_step(const std::vector<std::string>& words) {
  const auto end = std::ranges::find(words, "--");
  return !words.empty() && words[0] != "check" && std::find(words.begin(), end, "--step") != end;
}

int fail(const std::exception& error, int status) noexcept {
  std::fprintf(stderr, "crosswire: %s\n", printable(error.what()).c_str());
  return status;
}

}  // namespace
}  // namespace crosswire

int main(int argc, char** argv) {
  bool is_step = false;
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    is_step = crosswire::is_git_step(words);
    return crosswire::dispatch(words);
  } catch (const crosswire::UsageError& error) {
    return crosswire::fail(error, is_step ? crosswire::kExitAbort : crosswire::kExitUsage);
  } catch (const std::exception& error) {
    return crosswire::fail(error, crosswire::kExitNothingJudged);
  }
}
