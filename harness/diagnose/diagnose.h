// A trace in, findings out. Nothing here sees a case's name or expectations.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <span>

#include "harness/trace/trace.h"

namespace crosswire {

enum class Severity : std::uint8_t { kNote, kError };

// One thing that happened on one device, or in one rank. A finding's steps tell its story in order.
struct Step {
  std::string device;
  std::string text;
  bool is_wrong = false;
};

struct Finding {
  Severity severity = Severity::kError;
  std::string message = {};
  std::vector<std::string> details = {};  // Further lines, for people.
  std::string location = {};
  // The same for programs: see docs/findings.md.
  nlohmann::ordered_json facts = nlohmann::ordered_json::object();
  std::vector<Step> steps = {};
  events::Envelope shown_by = {};  // The event that made it certain.

  std::set<int> ranks = {};  // If it is left empty, diagnose() puts in that event's.
  std::string kind = {};     // diagnose() fills it in.

  std::string layer() const { return facts.value("layer", ""); }
};

using Findings = std::vector<Finding>;

struct FindingKind {
  std::string_view name;
  Findings (*find)(const Trace&);
  std::vector<std::string_view> probes;  // If one of them is blind, it may go unseen.
};

// Causes come before their effects. A kind may have several finders, in rows that are together.
std::span<const FindingKind> finding_kinds();

// The one kind that other stages know, as a rerun can confirm it.
inline constexpr std::string_view kCacheKeyCollision = "cache-key-collision";
// Each has a probe of its name. PyTorch's compiler's come first, in the order that it asks them.
inline constexpr auto kCacheLayers = std::to_array<std::string_view>(
    {"FakeTensorCache", "AOTAutogradCache", "FXGraphCache", "MultiDeviceKernel", "reference"});

// Errors first, and each once. Only the events from `since` on can show a finding, and only those
// before the first gap: what follows one says nothing about the program.
Findings diagnose(const Trace& trace, size_t since = 0);

// Whether a finding of this kind and layer could have gone unseen.
bool is_blind_to(const BlindProbes& blind, std::string_view kind, const std::string& layer);

// Whether a Python function, by its whole name, is one that makes a device current.
bool selects_a_device(const std::string& call);

// Takes out the launches of kernels whose whole or bare name matches a glob.
void drop_launches_of(const std::vector<std::string>& patterns, Events& events);

}  // namespace crosswire
