#include "harness/hunt/trial.h"

#include <algorithm>
#include <functional>
#include <random>

namespace crosswire::hunt {
namespace {

enum class Place : std::uint8_t { kCpu, kCurrent, kOtherGpu };

constexpr size_t kInputs = static_cast<size_t>(Input::kMovingGpu) + 1;
constexpr size_t kHistories = static_cast<size_t>(History::kNewThread);  // Less kOneCall.
constexpr size_t kMostSteps = 4;

Place place_of(Input input) {
  if (input == Input::kCpu) return Place::kCpu;
  return input <= Input::kCurrentGpu ? Place::kCurrent : Place::kOtherGpu;
}

Place place_after(Step step, Place before) {
  if (step == Step::kToBareCuda || step == Step::kCudaMethod) return Place::kCurrent;
  if (step == Step::kToSecond || step == Step::kEnterSecond) return Place::kOtherGpu;
  return step == Step::kToCpu ? Place::kCpu : before;
}

// The standard's distributions differ between libraries, and its engines do not.
template <class Choice>
Choice pick(std::mt19937_64& random, Choice last) {
  return static_cast<Choice>(random() % (static_cast<uint64_t>(last) + 1));
}

// Most bugs show in the smallest programs, so the first round has those, with no device index.
void draw_program(std::mt19937_64& random, bool smallest, Trial& trial) {
  const bool has_input = trial.input != Input::kNone;
  trial.factory = has_input ? Factory::kOnes : pick(random, Factory::kRandom);
  trial.steps.resize(smallest ? static_cast<size_t>(has_input) : 1 + pick(random, kMostSteps - 1));
  for (Step& step : trial.steps)
    step = pick(random, smallest ? Step::kCudaMethod : Step::kCheckpoint);
  trial.backward = has_input && pick(random, 2) == 0;
  trial.reversed = pick(random, 3) == 0;
}

}  // namespace

bool is_valid(const Trial& trial) {
  Place place = place_of(trial.input);
  bool uses_gpu = place != Place::kCpu;
  for (const Step step : trial.steps) {
    if (step == Step::kAddBareFactory && place != Place::kCurrent) return false;
    place = place_after(step, place);
    uses_gpu = uses_gpu || place != Place::kCpu;
  }
  return uses_gpu && (trial.input == Input::kNone ? !trial.backward : !trial.steps.empty());
}

bool is_random(const Trial& trial) {
  return (trial.input == Input::kNone && trial.factory == Factory::kRandom) ||
         std::ranges::any_of(trial.steps, [](Step step) { return step >= Step::kAddNoise; });
}

std::vector<Trial> generate(uint64_t seed, size_t count) {
  std::mt19937_64 random(seed);
  std::vector<Trial> trials(count);
  for (size_t i = 0; i < count; ++i) {
    Trial& trial = trials[i];
    trial.input = static_cast<Input>(i % kInputs);
    trial.history = static_cast<History>(1 + (i / kInputs) % kHistories);
    // Inductor has the most caches and generated code, so it gets three rounds in four.
    trial.inductor = i / (kInputs * kHistories) % 4 != 3;
    do draw_program(random, i < kInputs * kHistories, trial);
    while (!is_valid(trial));
  }
  return trials;
}

std::vector<Trial> with_simpler_input(const Trial& trial) {
  std::vector<Trial> simpler;
  for (size_t input = 0; input < static_cast<size_t>(trial.input); ++input) {
    Trial& candidate = simpler.emplace_back(trial);
    candidate.input = static_cast<Input>(input);
    candidate.backward = candidate.backward && candidate.input != Input::kNone;
  }
  std::erase_if(simpler, std::not_fn(is_valid));
  return simpler;
}

std::vector<Trial> simplifications(const Trial& trial) {
  std::vector<Trial> simpler;
  const auto add = [&](const auto& change) { change(simpler.emplace_back(trial)); };
  for (std::ptrdiff_t i = 0; i < std::ssize(trial.steps); ++i) {
    add([&](Trial& other) { other.steps.erase(other.steps.begin() + i); });
  }
  add([](Trial& other) { other.backward = false; });
  add([](Trial& other) { other.inductor = false; });
  add([](Trial& other) { other.reversed = false; });
  add([](Trial& other) { other.factory = Factory::kOnes; });
  for (const History history : {History::kOneCall, History::kSwitch}) {
    add([&](Trial& other) { other.history = std::min(other.history, history); });
  }
  std::erase_if(simpler, [&](const Trial& other) { return other == trial || !is_valid(other); });
  return simpler;
}

}  // namespace crosswire::hunt
