// What must hold of our readers for any bytes. Each function throws if it does not.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string_view>

#include "harness/catalog/header.h"
#include "harness/run/outcome.h"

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

// Any log gets an outcome, and a check with an error finding never passes. Returns the findings.
inline size_t check_events(std::string_view bytes) {
  Attempt attempt;
  attempt.script = "case.py";
  attempt.as_check = true;
  attempt.pid = 1;
  attempt.ending.kind = Ending::Kind::kExited;
  attempt.events = parse_events(bytes);
  const Outcome outcome = interpret(attempt);
  const bool is_blamed = std::ranges::any_of(
      outcome.findings, [](const Finding& one) { return one.severity == Severity::kError; });
  if (is_blamed && outcome.status == Outcome::Status::kPassed) {
    throw std::logic_error("it passed with an error finding");
  }
  return outcome.findings.size();
}

}  // namespace crosswire::fuzz
