#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/base/version.h"

namespace crosswire {

inline constexpr int kMinDevices = 2;
inline constexpr int kMaxDevices = 16;
inline constexpr int kMaxNodes = 16;

// What some providers have and others lack.
enum class Capability : std::uint8_t {
  kRealCuda,
  kAsyncStreams,
  kCudaExtensions,
  kCudaGraphs,
  kNccl,
  kNodes,
  kRaceDetection,
  kTriton
};

struct CapabilityName {
  std::string_view key;  // In a header's `needs`.
  std::string_view purpose;
};

inline constexpr auto kCapabilities =
    std::to_array<CapabilityName>({{"real-cuda", "its driver"},
                                   {"async-streams", "streams that run asynchronously"},
                                   {"cuda-extensions", "a CUDA extension"},
                                   {"cuda-graphs", "CUDA graphs"},
                                   {"nccl", "NCCL's process groups"},
                                   {"nodes", "several nodes"},
                                   {"race-detection", "the race detector"},
                                   {"triton", "Triton's kernels"}});

struct Need {
  Capability capability;
  std::string purpose;
};

// Tells one failure from another in the same case.
struct Signature {
  std::string message;  // A part of the error.
  std::string finding;  // If set, an error finding of this kind.
  std::string layer;    // If set, that finding's layer.
};

struct Requirement {
  std::string package;  // Normalised, as in PEP 503.
  VersionRange versions;
};

struct KnownFailure {
  Requirement affects;
  Signature signature;
  std::string intended = {};  // If set, why upstream holds that it is no bug.
};

struct Fault {
  std::string name;
  VersionRange torch_versions;
  Signature signature;
};

struct Header {
  std::string summary;
  std::vector<std::string> links;
  VersionRange python_versions;
  std::vector<Requirement> dependencies;
  std::vector<std::string> requirements;  // As written. Those with a marker or URL are here alone.
  bool as_check = false;                  // It is run and judged as `check` would.
  bool shift = false;                     // With as_check: as `check --shift` would.
  std::vector<std::string> arguments;
  int devices = kMinDevices;  // On each node.
  int nodes = 1;
  int ranks = 0;  // On all nodes together. With none, it runs once on each node.
  std::vector<Need> needs;
  std::vector<std::string> allowed_findings;
  std::vector<std::string> allowed_kernels;
  std::optional<double> timeout_seconds;
  std::map<std::string, std::string> environment;
  std::vector<KnownFailure> known;
  std::vector<Fault> faults;
};

enum class Language : std::uint8_t { kPython, kCpp };

struct Case {
  std::string id;
  std::filesystem::path path;
  std::string module;   // For `check -m`, which has no path.
  std::string program;  // For `check -- COMMAND`, likewise.
  Language language = Language::kPython;
  Header header;
  std::string defect;  // Why the header could not be read. Such a case is an `error`, not left out.
};

}  // namespace crosswire
