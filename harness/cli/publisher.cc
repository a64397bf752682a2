#include "harness/cli/publisher.h"

#include <fmt/format.h>

#include <fstream>
#include <random>

#include "config.h"
#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/cli/presentation.h"
#include "harness/provision/folders.h"
#include "harness/report/baseline.h"
#include "harness/report/document.h"
#include "harness/report/formats.h"

namespace crosswire {
namespace {

void refuse_to_overwrite_input(std::string_view command, const Options& options, const char* flag,
                               const fs::path& file) {
  if (!fs::is_regular_file(file)) return;
  const std::string extension = file.extension();
  const auto is_it = [&](const std::string& word) {
    std::error_code absent;
    return fs::equivalent(word, file, absent);
  };
  // `merge` may be given the report that it wrote before.
  if (extension == ".py" || extension == ".cc" || extension == ".ipynb" ||
      is_it(options.range.builds) ||
      (command != "merge" && std::ranges::any_of(options.command, is_it))) {
    throw UsageError(
        fmt::format("{} {}: that would overwrite a source or an input; name another file", flag,
                    file.string()));
  }
}

}  // namespace

Publisher::Publisher(const char* command, const Options& options)
    : command_(command), options_(options) {
  std::map<fs::path, const char*> taken;
  for (const auto& [flag, file] : {std::pair{"--json", options.json},
                                   {"--junit", options.junit},
                                   {"--html", options.html},
                                   {"--markdown", options.markdown}}) {
    if (file.empty()) continue;
    check_writable(file, flag);
    refuse_to_overwrite_input(command, options, flag, file);
    if (file.starts_with("/dev/")) continue;
    if (const auto [other, is_new] =
            taken.try_emplace(fs::weakly_canonical(fs::absolute(file)), flag);
        !is_new) {
      throw UsageError(fmt::format("{} and {} both name {}", other->second, flag, file));
    }
  }
  if (!options.baseline.empty()) baseline_ = read_report(options.baseline);
  if (!options.github) return;
  // GitHub would obey any line of a case's error that starts with two colons.
  std::random_device random;
  pause_token_ = fmt::format("{:x}{:x}{:x}", random(), random(), random());
  show("::stop-commands::" + pause_token_ + '\n');
}

Json Publisher::complete(Json report) const {
  Json whole = {{"schema", kReportSchema},
                {"crosswire", config::kVersion},
                {"command", command_},
                {"strict", false},
                {"no_skips", false}};
  for (const auto& field : report.items()) whole[field.key()] = std::move(field.value());
  whole["command"] = command_;
  if (options_.strict) whole["strict"] = true;
  if (options_.no_skips) whole["no_skips"] = true;
  // Through text, so that every format sees the same valid UTF-8.
  const std::string text = serialised(std::exchange(whole, {}), -1);
  whole = Json::parse(text);
  if (!baseline_.is_null()) compare_with_baseline(whole, baseline_);
  return whole;
}

void Publisher::write(const Json& report, bool with_streams) const {
  std::exception_ptr failure;
  const auto save = [&](const std::string& file, const auto& format) {
    if (file.empty() || (is_stream(file) && !with_streams)) return;
    try {
      write_file(file, format());
    } catch (const std::system_error&) {  // The others may be on a disk that has room.
      if (!failure) failure = std::current_exception();
    }
  };
  save(options_.json,
       [&] { return report.contains("builds") ? serialised_by_rows(report) : serialised(report); });
  save(options_.junit, [&] { return format_junit(report); });
  save(options_.html, [&] { return format_html(report, source_root()); });
  save(options_.markdown, [&] { return format_markdown(report); });
  if (failure) std::rethrow_exception(failure);
}

void Publisher::write_files(const Json& report) const { write(report, /*with_streams=*/false); }

bool Publisher::has_files() const {
  return !(options_.json + options_.junit + options_.html + options_.markdown).empty();
}

void Publisher::publish(const Json& report) const {
  write(report, /*with_streams=*/true);
  if (!options_.github) return;
  Variables variables = inherited_variables();
  const std::string& workspace = variables["GITHUB_WORKSPACE"];
  show("::" + pause_token_ + "::\n");
  show(format_annotations(
      report, fs::weakly_canonical(workspace.empty() ? fs::current_path() : fs::path(workspace))));
  const std::string& summary = variables["GITHUB_STEP_SUMMARY"];
  if (summary.empty()) return;
  std::ofstream file(summary, std::ios::app);
  if (!(file << format_markdown(report) << std::endl)) {  // NOLINT(performance-avoid-endl)
    fmt::print(stderr, "crosswire: cannot write the job's summary, {}\n", summary);
  }
}

}  // namespace crosswire
