// The JSON report of any command, in the other formats. See docs/reports.md.
#pragma once

#include <filesystem>
#include <string>

#include "harness/report/json_report.h"

namespace crosswire {

std::string format_junit(const Json& report);
std::string format_markdown(const Json& report);

// `root` has the page's template, and the library's cases are named relative to it.
std::string format_html(const Json& report, const std::filesystem::path& root);

// GitHub Actions' workflow commands. Files under `workspace` are named relative to it.
std::string format_annotations(const Json& report, const std::filesystem::path& workspace);

}  // namespace crosswire
