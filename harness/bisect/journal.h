// The steps of a bisection that has not ended, so that it can resume.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "harness/bisect/step.h"

namespace crosswire::bisect {

using Steps = std::map<std::string, Step>;  // By the build's name.

// Empty if there is none, or it cannot be read: its steps can be taken again.
Steps read_journal(const std::filesystem::path& file);

// A build that could not be set up is left out, as the cause may pass.
void write_journal(const std::filesystem::path& file, const Steps& steps);

}  // namespace crosswire::bisect
