// Lays a checkout's Python files over an installed PyTorch, which is left as it is.
#pragma once

#include <filesystem>
#include <string_view>

#include "harness/env/environment.h"

namespace crosswire {

// Throws UsageError unless it is the root of a PyTorch checkout.
void check_overlay(const std::filesystem::path& checkout);

// Builds the mixture in `site`, and makes the environment import it. Returns how many files differ.
size_t lay_over(const std::filesystem::path& checkout, const std::filesystem::path& site,
                Environment& environment);

// Whether the error comes from Python files that expect another binary.
bool is_misfit(std::string_view error);

}  // namespace crosswire
