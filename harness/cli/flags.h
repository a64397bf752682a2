// The options that several commands share.
#pragma once

#include <CLI/CLI.hpp>

#include "harness/cli/options.h"

namespace crosswire {

// An unset shell variable must not silently select the default.
CLI::Validator not_empty();

CLI::Option* add_text(CLI::App& command, const char* flag, const char* type, std::string& value,
                      const char* help);

void add_device_options(CLI::App& command, Options& options);
void add_environment_options(CLI::App& command, Options& options);  // Those, and which PyTorch.
void add_range(CLI::App& command, Options& options);
void add_case_folders(CLI::App& command, Options& options);
void add_selection(CLI::App& command, Options& options);
void add_judging_options(CLI::App& command, Options& options, const char* timeout);
void add_jobs(CLI::App& command, Options& options);
void add_repeat(CLI::App& command, Options& options);
void add_seed(CLI::App& command, Options& options, const char* help);
void add_json(CLI::App& command, Options& options);
void add_reports(CLI::App& command, Options& options);
void add_gate(CLI::App& command, Options& options);

}  // namespace crosswire
