#pragma once

#include <CLI/CLI.hpp>
#include <map>

#include "harness/cli/options.h"

namespace crosswire {

using Handlers = std::map<const CLI::App*, int (*)(const Options&)>;

// Declares every command, so that parsing fills `options`.
Handlers add_commands(CLI::App& app, Options& options);

}  // namespace crosswire
