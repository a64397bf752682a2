// What must hold of our readers for any bytes. Each function throws if it does not.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string_view>

#include "harness/catalog/header.h"
#include "harness/verdict/verdict.h"

namespace crosswire::fuzz {

// A header is read, or refused at one of its file's lines. Returns whether a case's was read.
inline bool check_header(std::string_view bytes) {
  const auto lines = std::ranges::count_if(bytes, [](char c) { return c == '\n' || c == '\r'; });
  const auto reads = [&](const auto& read) {
    try {
      read();
      return true;
    } catch (const HeaderError& error) {
      if (error.line >= 1 && error.line <= static_cast<size_t>(lines) + 1) return false;
      throw std::logic_error("it was refused at a line that it does not have");
    }
  };
  reads([&] { parse_script_header(bytes); });
  const bool as_cpp = reads([&] { parse_header(bytes, Language::kCpp); });
  return reads([&] { parse_header(bytes); }) || as_cpp;
}

// A log is refused or gets a verdict, and never a pass with an error finding. Returns the findings.
inline size_t check_events(std::string_view bytes) {
  Events events;
  try {
    events = parse_log(bytes);
  } catch (const LogError&) {
    return 0;
  }
  const Trace trace(std::move(events), /*main_pid=*/1, {Ending::Kind::kExited});
  const Findings findings = diagnose(trace);
  const bool is_blamed = std::ranges::count(findings, Severity::kError, &Finding::severity) > 0;
  if (is_blamed && decide(trace, findings, Policy()).verdict != Verdict::kFail) {
    throw std::logic_error("it did not fail with an error finding");
  }
  return findings.size();
}

}  // namespace crosswire::fuzz
