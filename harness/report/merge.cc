#include "harness/report/merge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "harness/base/errors.h"
#include "harness/catalog/shard.h"
#include "harness/report/document.h"

namespace crosswire {
namespace {

void check_whole(const ShardReport& one) {
  const Json& shard = member(one.report, "shard");
  if (!member(shard, "index").is_number_unsigned() ||
      !member(shard, "count").is_number_unsigned() || shard["index"] < 1 ||
      shard["index"] > shard["count"] || shard["count"] > kMaxShards) {
    throw UsageError(fmt::format("{} is not a shard's report; run with --shard I/N", one.file));
  }
  if (member(one.report, "interrupted") == true) {
    throw UsageError(fmt::format(
        "{} is incomplete, as its run was interrupted; run that shard again", one.file));
  }
  std::set<std::string> judged;
  for (const Json& result : one.report.at("results")) judged.insert(result.at("case"));
  if (Json(judged) != member(shard, "cases")) {
    throw UsageError(
        fmt::format("{} does not have results for exactly its shard's cases", one.file));
  }
}

void check_alike(const ShardReport& one, const ShardReport& other) {
  for (const char* field :
       {"/shard/count", "/crosswire", "/torch", "/torch_build", "/provider", "/devices", "/seed",
        "/options/faults", "/options/repeat", "/shard/selection"}) {
    const Json::json_pointer path(field);
    const Json first = one.report.value(path, Json());
    const Json second = other.report.value(path, Json());
    if (first == second) continue;
    throw UsageError(fmt::format("{} and {} are from different runs: {}", one.file, other.file,
                                 path.back() == "selection"
                                     ? "they chose other cases, or the cases' files differ"
                                     : fmt::format("{} is {} in one and {} in the other", field + 1,
                                                   first.dump(), second.dump())));
  }
}

void check_complete(const std::vector<ShardReport>& shards) {
  const size_t count = shards[0].report["shard"]["count"];
  std::map<size_t, std::string> files;
  for (const ShardReport& one : shards) {
    const auto [seen, is_new] = files.try_emplace(one.report["shard"]["index"], one.file);
    if (!is_new) {
      throw UsageError(fmt::format("shard {}/{} is given twice: {} and {}", seen->first, count,
                                   seen->second, one.file));
    }
  }
  std::vector<size_t> missing;
  for (size_t index = 1; index <= count; ++index) {
    if (!files.contains(index)) missing.push_back(index);
  }
  if (!missing.empty()) {
    throw UsageError(
        fmt::format("of {} shards, these are missing: {}", count, fmt::join(missing, ", ")));
  }
}

}  // namespace

Json merge_shards(const std::vector<ShardReport>& shards) {
  for (const ShardReport& one : shards) check_whole(one);
  for (const ShardReport& one : shards) check_alike(shards[0], one);
  check_complete(shards);

  Json merged = shards.at(0).report;
  merged.erase("shard");
  merged.erase("baseline");
  std::multimap<std::string, Json> results;
  for (const ShardReport& one : shards) {
    for (Json result : one.report["results"]) {
      result.erase("as_in_baseline");
      const std::string id = result["case"];
      results.emplace(id, std::move(result));
    }
    for (const char* gate : {"strict", "no_skips"}) {
      if (member(one.report, gate) == true) merged[gate] = true;
    }
    for (const char* list : {"gpus", "unattached_probes"}) {
      for (const Json& entry : member(one.report, list)) {
        Json& all = merged[list];
        if (std::find(all.begin(), all.end(), entry) == all.end()) all.push_back(entry);
      }
    }
  }
  merged["results"] = Json::array();
  for (auto& [id, result] : results) merged["results"].push_back(std::move(result));
  recount(merged);
  return merged;
}

}  // namespace crosswire
