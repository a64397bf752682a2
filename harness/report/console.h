#pragma once

#include <string>
#include <vector>

#include "harness/report/result.h"

namespace crosswire {

struct ConsoleStyle {
  std::string setting;               // Such as "torch 2.6.0, emulated x2".
  std::vector<std::string> folders;  // Paths under these are shown relative to them.
  bool colour = false;
  bool repeats_output = true;
};

std::string format_result(const Result& result, const ConsoleStyle& style);

}  // namespace crosswire
