// Reads the JSON report, which every other format is made from.
#pragma once

#include <filesystem>
#include <string>

#include "harness/report/json_report.h"

namespace crosswire {

// Throws UsageError, naming the file and what is wrong with it.
Json read_report(const std::filesystem::path& file);

// Empty if it is null or missing, as a field that an older report lacks is.
std::string string_at(const Json& object, const char* key);
const Json& member(const Json& object, const char* key);

Result result_from(const Json& json);

// Such as "cache/x [a-fault] on 2.6.0". Only repeats of one case share it.
std::string title_of(const Json& result);

// Such as "torch 2.6.0, emulated x2".
std::string setting_of(const Json& report);

// Such as "3 pass, 0 skip, 1 fail".
std::string counts_of(const Json& report);

// What the console shows of it.
std::string account_of(const Json& result, const Json& report);

// Shortens the paths under `folders` in a result, but for those of its rerun command.
void make_relative(Json& part, const std::vector<std::string>& folders);

bool is_wrong(const Json& result, const Json& report);

// It is wrong, and no baseline excuses that.
bool fails_run(const Json& result, const Json& report);

void recount(Json& report);
int exit_code_of(const Json& report);

}  // namespace crosswire
