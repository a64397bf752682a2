#include "harness/bisect/commits.h"

#include <fmt/format.h>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/process.h"
#include "harness/base/text.h"

namespace crosswire::bisect {

Commits::Commits(fs::path checkout, fs::path record)
    : checkout_(std::move(checkout)), record_(std::move(record)) {}

std::optional<std::string> Commits::git(std::vector<std::string> arguments) const {
  const auto program = find_program("git");
  if (!program) return std::nullopt;
  arguments.insert(arguments.begin(), {*program, "-C", checkout_});
  const Captured result = run_and_capture({arguments}, Capture::kOutputAndErrors);
  return result.status == 0 ? std::optional(std::string(trim(result.output))) : std::nullopt;
}

std::string Commits::head() const { return git({"rev-parse", "HEAD"}).value_or(""); }

std::vector<std::string> Commits::failing_ends(bool failure_is_old) const {
  const auto term = git({"bisect", "terms", failure_is_old ? "--term-old" : "--term-new"});
  const std::string mark = fmt::format("# {}: [", term.value_or(""));
  const std::string log = git({"bisect", "log"}).value_or("");
  std::vector<std::string> commits;
  for (const std::string_view line : split(log, '\n')) {
    if (line.starts_with(mark))
      commits.emplace_back(line.substr(mark.size(), line.find(']') - mark.size()));
  }
  return commits;
}

nlohmann::json Commits::records() const {
  return fs::exists(record_) ? nlohmann::json::parse(read_file(record_)) : nlohmann::json::object();
}

std::optional<Symptom> Commits::symptom_at(const std::string& commit) const {
  const nlohmann::json all = records();
  return all.contains(commit) ? std::optional(all[commit].get<Symptom>()) : std::nullopt;
}

void Commits::record(const std::string& commit, const Symptom& symptom) const {
  nlohmann::json all = records();
  all[commit] = symptom;
  fs::create_directories(record_.parent_path());
  write_file(record_, all.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

void Commits::export_python(const std::string& commit, const fs::path& folder) const {
  if (!git({"--work-tree", folder, "restore", "--worktree", "--source", commit, "--", "*.py"})) {
    throw UsageError(fmt::format("git cannot give the files of {}; pass --signature", commit));
  }
}

}  // namespace crosswire::bisect
