#include "harness/cli/save.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/interrupt.h"
#include "harness/base/text.h"
#include "harness/catalog/catalog.h"
#include "harness/catalog/header.h"
#include "harness/catalog/saved_case.h"
#include "harness/cli/presentation.h"
#include "harness/provision/folders.h"
#include "harness/provision/releases.h"

namespace crosswire {
namespace {

std::string folder_to_save_in(const Options& options) {
  return options.case_folders.empty() ? kDefaultCaseFolder : options.case_folders[0];
}

// PyTorch's own settings, which `run` would drop. Folders belong to this machine.
Variables settings_of_the_caller() {
  Variables settings = inherited_variables();
  const Variables neutral = neutral_variables();
  std::erase_if(settings, [&](const auto& variable) {
    const auto& [name, value] = variable;
    return neutral.contains(name) || name.starts_with("CROSSWIRE_") || name.starts_with("PYTHON") ||
           name.ends_with("_DIR") || value.starts_with('/');
  });
  return settings;
}

Header header_for(const Case& subject, const Options& options, int devices) {
  Header header = subject.header;
  header.summary = "Saved from " + subject.path.filename().string();
  header.devices = devices;
  header.environment.merge(settings_of_the_caller());
  std::ranges::copy(options.run.allowed_kernels, std::back_inserter(header.allowed_kernels));
  return header;
}

// A cache's key is left out, as it changes with the release.
Signature signature_of(const Result& result) {
  const auto error = std::ranges::find(result.findings, Severity::kError, &Finding::severity);
  if (error == result.findings.end()) return {std::string(split(result.message, '\n')[0]), "", ""};
  return {error->message.substr(0, error->message.find(", key ")), error->kind, error->layer()};
}

// The saved case has neither the script's neighbours, nor its folder, nor the caller's variables.
Result try_saved(const Case& original, const Options& saved, Environment environment) {
  const std::vector<Case> cases = chosen_cases(saved);
  for (const auto& [name, value] : inherited_variables()) {
    if (name.starts_with("TORCH") || name.starts_with("PYTORCH")) environment.variables.erase(name);
  }
  if (auto additions = environment.additions.extract(original.id)) {
    environment.additions[saved.save] = std::move(additions.mapped());
  }
  const Report report = run_cases(cases, environment, saved.run, [](const Result&) {});
  const auto ours = std::ranges::find(report.results, saved.save, &Result::id);
  return ours == report.results.end() ? Result() : *ours;
}

}  // namespace

fs::path prepare_to_save(const Case& subject, const Options& options) {
  if (!fs::is_regular_file(subject.path) || subject.path.extension() == ".ipynb") {
    throw UsageError("--save needs a script to copy");
  }
  const fs::path folder = folder_to_save_in(options);
  fs::path file = folder / file_for_id(options.save);
  std::vector<fs::path> folders = {source_root() / "cases"};
  if (fs::exists(folder)) folders.push_back(folder);
  for (const Case& other : find_cases(folders)) {
    if (other.id != options.save) continue;
    throw UsageError(
        fmt::format("--save {}: that is {}; choose another id", other.id, other.path.string()));
  }
  const Header wanted = header_for(subject, options, kMinDevices);
  try {
    const Header kept = parse_header(with_case_header(read_file(subject.path), wanted));
    if (kept.arguments != wanted.arguments || kept.environment != wanted.environment) {
      throw HeaderError(0, "one is not UTF-8");
    }
  } catch (const HeaderError& error) {
    throw UsageError(
        fmt::format("--save: the arguments and variables do not fit a header: {}", error.what()));
  }
  check_writable(file, "--save");
  return file;
}

void save_as_case(const Case& subject, const Result& result, const fs::path& file,
                  const Options& options, const Environment& environment) {
  const bool failed = result.verdict == Verdict::kFail;
  if (!failed && result.verdict != Verdict::kPass) {
    show("not saved: a case must pass or fail\n");
    return;
  }
  Header header = header_for(subject, options, environment.devices);
  if (failed) header.known = {known_from(environment.python.torch_version, signature_of(result))};
  write_file(file, with_case_header(read_file(subject.path), header));

  Options saved = options;
  saved.patterns = {options.save};
  saved.case_folders = {folder_to_save_in(options)};
  if (saved.environment.torch.empty() && !environment.release.empty() &&
      environment.release != default_release()) {
    saved.environment.torch = environment.release;
  }
  show(fmt::format("saved as {}\n  run it: crosswire run {}{}\n", printable(file.string()),
                   options.save, repeated_options(saved, environment)));
  if (!options.confirm) return;
  saved.run.confirm = false;
  const Result trial = try_saved(subject, saved, environment);
  if (trial.verdict == (failed ? Verdict::kKnown : Verdict::kPass)) {
    show(fmt::format("  there it is a `{}`\n", name_of(trial.verdict)));
  } else if (pending_interrupt() == 0) {
    show(fmt::format("  edit it first: alone, in an empty folder, its verdict is `{}`\n  {}\n",
                     name_of(trial.verdict),
                     printable(last_lines(trial.message + '\n' + trial.explanation, 4))));
  }
}

}  // namespace crosswire
