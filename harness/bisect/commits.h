// The commits of a `git bisect`, and how each that has been tried failed.
#pragma once

#include <filesystem>
#include <optional>

#include "harness/verdict/symptom.h"

namespace crosswire::bisect {

class Commits {
 public:
  // `record` is a file that keeps the failures of one subject from step to step.
  Commits(std::filesystem::path checkout, std::filesystem::path record);

  std::string head() const;

  // Those that git has been told fail, the first first. None outside a bisection.
  std::vector<std::string> failing_ends(bool failure_is_old) const;

  std::optional<Symptom> symptom_at(const std::string& commit) const;
  void record(const std::string& commit, const Symptom& symptom) const;

  // Writes that commit's Python files into `folder`. The checkout is left as it is.
  void export_python(const std::string& commit, const std::filesystem::path& folder) const;

 private:
  // Nothing if it fails.
  std::optional<std::string> git(std::vector<std::string> arguments) const;
  nlohmann::json records() const;

  std::filesystem::path checkout_;
  std::filesystem::path record_;
};

}  // namespace crosswire::bisect
