#include "harness/hunt/script.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "harness/base/text.h"

namespace crosswire::hunt {
namespace {

template <class Choice, size_t Count>
std::string text_for(Choice choice, const std::array<const char*, Count>& texts) {
  return texts.at(static_cast<size_t>(choice));
}

// These tables follow the order of trial.h.
constexpr std::array kFactories = {
    R"(torch.ones(16, device="cuda"))", R"(torch.tensor([1.0, 2.0] * 8, device="cuda"))",
    R"(torch.arange(16.0, device="cuda"))", R"(torch.randn(16, device="cuda"))"};
constexpr std::array kSteps = {"x = x * 2",
                               "x = x.sin()",
                               R"(x = x.to("cuda"))",
                               "x = x.cuda()",
                               "x = x.cpu()",
                               R"(x = x.to("cuda:SECOND"))",
                               "with torch.cuda.device(SECOND):\n        x = x.to(\"cuda\")",
                               R"(x = x + torch.ones(16, device="cuda"))",
                               "x = x + torch.ones(16, device=x.device)",
                               "x = x + torch.rand_like(x)",
                               "x = dropout(x)",
                               "x = checkpoint(dropout, x, use_reentrant=False)"};
constexpr std::array kInputDevices = {"", "\"cpu\"", "index", "\"cuda:0\"", "index"};
constexpr std::array kCalls = {
    "", "    check(index)\n", "    torch._dynamo.reset()\n    check(index)\n",
    "    # It shares only the caches on disk.\n"
    "    torch.multiprocessing.start_processes(lambda _, i: check(i), (index,), "
    "start_method=\"fork\")\n",
    "    with ThreadPoolExecutor(1) as thread:\n        thread.submit(check, index).result()\n"};

constexpr const char* kSeeding = R"(    torch.manual_seed(0)
    for seed, generator in enumerate(torch.cuda.default_generators, 1):
        generator.manual_seed(seed)
)";
constexpr const char* kComparison = R"(    for name, wanted in expected.items():
        got = actual[name]
        assert got.device == wanted.device, (
            f"the {name} is misplaced: expected {wanted.device}, got {got.device}"
        )
        where = f"on {got.device}, with cuda:{torch.cuda.current_device()} current"
        torch.testing.assert_close(got, wanted, msg=f"the {name} differs from eager: {where}")
)";

bool has(const Trial& trial, Step step) { return std::ranges::count(trial.steps, step) > 0; }

std::string imports(const Trial& trial) {
  std::string text;
  if (trial.history == History::kNewThread)
    text += "from concurrent.futures import ThreadPoolExecutor\n\n";
  text += "import torch\n";
  if (trial.history == History::kReset) text += "import torch._dynamo\n";
  if (has(trial, Step::kDropout) || has(trial, Step::kCheckpoint)) {
    text += "from torch.nn.functional import dropout\n";
  }
  if (has(trial, Step::kCheckpoint)) text += "from torch.utils.checkpoint import checkpoint\n";
  return text;
}

std::string program(const Trial& trial) {
  std::string text = "def program(x):\n";
  if (trial.input == Input::kNone) {
    text = fmt::format("def program():\n    x = {}\n", text_for(trial.factory, kFactories));
  }
  for (const Step step : trial.steps) text += fmt::format("    {}\n", text_for(step, kSteps));
  return text + "    return x\n";
}

std::string run(const Trial& trial) {
  std::string text = "def run(function, index):\n";
  text += fmt::format("    torch.cuda.set_device({})\n",
                      trial.input == Input::kMovingGpu ? "0" : "index");
  if (is_random(trial)) text += kSeeding;
  if (trial.input == Input::kNone) return text + "    return {\"result\": function()}\n";
  text += fmt::format("    x = torch.linspace(1, 2, 16, device={}{})\n",
                      text_for(trial.input, kInputDevices),
                      trial.backward ? ", requires_grad=True" : "");
  if (!trial.backward) return text + "    return {\"result\": function(x)}\n";
  return text +
         "    result = function(x)\n    result.sum().backward()\n"
         "    return {\"result\": result, \"gradient\": x.grad}\n";
}

std::string check(const Trial& trial) {
  // Inductor's own random numbers are not meant to equal eager mode's.
  const char* options = !trial.inductor    ? ", backend=\"aot_eager\""
                        : is_random(trial) ? ", options={\"fallback_random\": True}"
                                           : "";
  return fmt::format(
      "def check(index):\n    expected = run(program, index)\n"
      "    actual = run(torch.compile(program{}), index)\n{}",
      options, kComparison);
}

std::string calls(const Trial& trial) {
  if (trial.history == History::kOneCall) return trial.reversed ? "check(0)\n" : "check(SECOND)\n";
  return fmt::format("for index in {}:\n{}", trial.reversed ? "SECOND, 0" : "0, SECOND",
                     text_for(trial.history, kCalls));
}

}  // namespace

std::string script_for(const Trial& trial, int second) {
  return replace_all(fmt::format("{}\n\n{}\n\n{}\n\n{}\n\n{}", imports(trial), program(trial),
                                 run(trial), check(trial), calls(trial)),
                     "SECOND", std::to_string(second));
}

std::string describe(const Trial& trial) {
  constexpr std::array kInputs = {"no input", "a CPU input", "an input on the current GPU",
                                  "an input that stays on cuda:0", "an input on another GPU"};
  constexpr std::array kHistories = {"at its first call", "after a switch of device",
                                     "after a reset", "in a new process", "in a new thread"};
  return text_for(trial.input, kInputs) + ", " + text_for(trial.history, kHistories);
}

}  // namespace crosswire::hunt
