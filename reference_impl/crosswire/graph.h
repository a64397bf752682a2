// A traced function. It holds no device index: devices appear as roles, which a Binding fills.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "crosswire/device.h"
#include "crosswire/key.h"
#include "crosswire/modes.h"

namespace crosswire {

// The device that plays each of a graph's roles.
using Binding = std::vector<Device>;

struct Graph {
  // For an undefined tensor, and for the role of the CPU.
  static constexpr int32_t kNone = -1;

  struct Role {
    enum class Kind : std::uint8_t { kOfInput, kCurrent, kOther };

    Kind kind;
    int32_t number;  // Of the input, or among the others.

    // "the device of input 0", "the current device" or "other device 0".
    std::string name() const;
  };

  // A tensor. An operator that writes to one gives a new value with the same storage.
  struct Value {
    c10::ScalarType dtype;
    std::vector<int64_t> sizes;
    std::vector<int64_t> strides;
    int32_t role;
    int32_t storage;
    bool requires_grad;
  };

  struct Operand {
    enum class Kind : std::uint8_t { kLiteral, kDevice, kTensor, kTensorList };

    Kind kind = Kind::kLiteral;
    c10::IValue literal = {};  // For a list, one of its type and length with no tensors.
    std::vector<int32_t> values = {};
    int32_t role = kNone;
    bool written = false;
  };

  // The thread's state around an operator, where the function changed it.
  struct Ambience {
    Modes modes;
    c10::DispatchKeySet included;
    c10::DispatchKeySet excluded;

    bool operator==(const Ambience&) const = default;
  };

  struct Node {
    c10::OperatorHandle op;
    std::vector<Operand> operands = {};
    std::vector<int32_t> results = {};  // Every tensor that it returns, lists flattened.
    std::optional<Ambience> ambience = {};
    int32_t current_role = kNone;  // Set if the function had made another device current.

    bool is_aten() const { return op.operator_name().name.starts_with("aten::"); }
  };

  std::vector<Role> roles;
  std::vector<Value> values;
  std::vector<int32_t> inputs;  // The arguments, then the tensors that the function captured.
  std::vector<Node> nodes;
  std::vector<int32_t> outputs;
  Ambience ambience;
  c10::ScalarType default_dtype;

  // Adds a component for the modes, each input, each node and the outputs.
  void describe(Key& key) const;

  // Whether a run that is stopped halfway leaves nothing changed.
  bool is_repeatable() const;
};

}  // namespace crosswire
