#include "crosswire/capture/backward_graphs.h"

#include <ATen/ops/_foreach_copy.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <c10/util/ScopeExit.h>

#include <map>

#include "crosswire/parallel/gradient_route.h"
#include "crosswire/plain_tensors.h"

namespace crosswire::detail {
namespace {

// Copies of the gradients, each with its leaf's strides, in one buffer for each dtype.
Tensors packed(const Tensors& gradients, const Tensors& leaves) {
  constexpr int64_t kAlignment = 16;  // Elements, which suits vectorised optimisers in any dtype.
  struct Buffer {
    int64_t length = 0;
    at::Tensor memory;
    Tensors to, from;
  };
  std::map<at::ScalarType, Buffer> buffers;
  std::vector<int64_t> offsets(gradients.size());
  for (size_t j = 0; j < gradients.size(); ++j) {
    if (!gradients[j].defined()) continue;
    TORCH_CHECK(is_ordinary(gradients[j]), "a gradient is sparse");
    int64_t& length = buffers[gradients[j].scalar_type()].length;
    offsets[j] =
        std::exchange(length, length + (gradients[j].numel() / kAlignment + 1) * kAlignment);
  }
  Tensors copies(gradients.size());
  for (size_t j = 0; j < gradients.size(); ++j) {
    if (!gradients[j].defined()) continue;
    Buffer& buffer = buffers[gradients[j].scalar_type()];
    if (!buffer.memory.defined())
      buffer.memory = at::empty({buffer.length}, gradients[j].options());
    const at::Tensor model = at::empty_like(leaves[j], at::kMeta);
    copies[j] = untracked_alias(buffer.memory, model.sizes(), model.strides(), offsets[j]);
    if (is_plain(gradients[j]) && gradients[j].strides() == model.strides()) {
      buffer.to.push_back(copies[j]);
      buffer.from.push_back(gradients[j]);
    } else {
      copies[j].copy_(gradients[j]);
    }
  }
  // A graph's launch costs the host more for a copy than for a kernel.
  for (const auto& [dtype, buffer] : buffers) {
    if (!buffer.to.empty()) at::_foreach_copy_(buffer.to, buffer.from);
  }
  return copies;
}

}  // namespace

void BackwardGraphs::capture(c10::function_ref<Tensors()> differentiate, const Tensors& leaves,
                             const Tensors& inputs, const CudaGraph& forward) {
  std::unique_ptr<CudaGraph> open;
  const auto begin_stage = [&] {
    std::unique_ptr<CudaGraph> graph = make_cuda_graph();
    graph->begin(&forward);
    open = std::move(graph);
  };
  const auto end_stage = [&](const Tensors& gradients) {
    Tensors copies = packed(gradients, leaves);
    stages_.push_back({std::move(open), std::move(copies)});
    stages_.back().graph->end();
  };

  // These run in autograd's thread, which has cuDNN's plans from the earlier steps.
  std::map<const void*, size_t> awaited;
  Tensors arrived(leaves.size());
  bool is_bucket_complete = false;
  std::map<size_t, unsigned> hooks;
  const auto unhook = c10::make_scope_exit([&] {
    for (const auto& [j, hook] : hooks) leaves[j].remove_hook(hook);
  });
  for (size_t j = 0; j < leaves.size(); ++j) {
    const void* bucket = GradientRoute::bucket_of(inputs[j]);
    if (!bucket) continue;
    ++awaited[bucket];
    hooks[j] = leaves[j].register_hook([&, j, bucket](const at::Tensor& gradient) {
      // Only when more comes, so that no stage is empty.
      if (gradient.defined() && std::exchange(is_bucket_complete, false)) {
        end_stage(std::exchange(arrived, Tensors(leaves.size())));
        begin_stage();
      }
      arrived[j] = gradient;
      is_bucket_complete |= --awaited[bucket] == 0 && gradient.defined();
    });
  }

  begin_stage();
  try {
    Tensors rest = differentiate();
    for (size_t stage = 0; stage < stages(); ++stage) {
      for (size_t j = 0; j < rest.size(); ++j) {
        if (gives(stage, j)) rest[j].reset();
      }
    }
    end_stage(rest);
  } catch (...) {
    if (open) open->abandon();
    throw;
  }
}

Tensors BackwardGraphs::replay(size_t stage) {
  stages_[stage].graph->replay();
  std::map<at::ScalarType, at::Tensor> buffers;
  Tensors results;
  for (const at::Tensor& own : stages_[stage].gradients) {
    results.emplace_back();
    if (!own.defined()) continue;
    at::Tensor& buffer = buffers[own.scalar_type()];
    if (!buffer.defined()) {
      const auto length = static_cast<int64_t>(own.storage().nbytes()) / own.element_size();
      buffer = untracked_alias(own, length, 1, -own.storage_offset()).clone();
    }
    results.back() = untracked_alias(buffer, own.sizes(), own.strides(), own.storage_offset());
  }
  return results;
}

}  // namespace crosswire::detail
