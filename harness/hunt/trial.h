// A small program, and the history in which it is compiled and called.
#pragma once

#include <cstdint>
#include <vector>

namespace crosswire::hunt {

// In each of these the simpler come first, which is the way that shrinking goes.

enum class Input : std::uint8_t {
  kNone,
  kCpu,
  kCurrentGpu,  // It moves with the current device.
  kFixedGpu,    // It stays, and the current device moves.
  kMovingGpu,   // It moves, and the current device stays.
};

// What happens between the call for one device and the call for the other.
enum class History : std::uint8_t { kOneCall, kSwitch, kReset, kNewProcess, kNewThread };

enum class Factory : std::uint8_t { kOnes, kConstant, kRange, kRandom };

enum class Step : std::uint8_t {
  kScale,
  kSine,
  kToBareCuda,
  kCudaMethod,
  kToCpu,
  kToSecond,
  kEnterSecond,
  kAddBareFactory,
  kAddOwnFactory,
  kAddNoise,
  kDropout,
  kCheckpoint,
};

struct Trial {
  Input input = Input::kNone;
  Factory factory = Factory::kOnes;  // Starts a program that has no input.
  std::vector<Step> steps;
  bool backward = false;
  bool inductor = true;  // Else the aot_eager back end.
  History history = History::kSwitch;
  bool reversed = false;  // cuda:1 comes first.

  bool operator==(const Trial&) const = default;
};

// Whether eager mode runs it, and it uses a GPU.
bool is_valid(const Trial& trial);
bool is_random(const Trial& trial);

// Every 20 of them pair each input with each history. A seed gives the same on every machine.
std::vector<Trial> generate(uint64_t seed, size_t count);

// The valid trials that are one change simpler.
std::vector<Trial> with_simpler_input(const Trial& trial);
std::vector<Trial> simplifications(const Trial& trial);

}  // namespace crosswire::hunt
