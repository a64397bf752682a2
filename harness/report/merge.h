#pragma once

#include <string>
#include <vector>

#include "harness/report/json_report.h"

namespace crosswire {

struct ShardReport {
  std::string file;
  Json report;
};

// The report that one machine would have written. Throws UsageError unless these are all the shards
// of one run, each once and whole.
Json merge_shards(const std::vector<ShardReport>& shards);

}  // namespace crosswire
