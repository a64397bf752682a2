#include "crosswire/gpu/launch_graph.h"

#include <c10/util/SmallVector.h>

#include <array>
#include <utility>

#include "crosswire/gpu/cuda.h"
#include "crosswire/gpu/fusion.h"

namespace crosswire::detail::gpu {
namespace {

// CUDA_KERNEL_NODE_PARAMS_v2
struct KernelNode {
  void* function;
  std::array<unsigned, 3> grid;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  void** parameters;
  std::array<void*, 3> unused;
};

bool is_capturing(void* stream) {
  static const Function<void*, int*> query("cuStreamIsCapturing");
  int status = 0;
  query(stream, &status);
  return status != 0;
}

void launch_directly(const KernelNode& node, void* stream) {
  static const Function<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                        void*, void**, void**>
      launch("cuLaunchKernel");
  launch(node.function, node.grid[0], 1, 1, node.block[0], 1, 1, 0, stream, node.parameters,
         nullptr);
}

}  // namespace

LaunchGraph::LaunchGraph(void* context, std::vector<Kernel> kernels)
    : context_(context), kernels_(std::move(kernels)) {}

LaunchGraph::~LaunchGraph() {
  if (executable_) Function<void*>("cuGraphExecDestroy").attempt(executable_);
  if (graph_) Function<void*>("cuGraphDestroy").attempt(graph_);
}

template <class Use>
void LaunchGraph::for_each_kernel(std::vector<void*>& pointers, const Use& use) const {
  c10::SmallVector<void*, 16> addresses;
  for (void*& pointer : pointers) addresses.push_back(static_cast<void*>(&pointer));
  void** next = addresses.data();
  for (size_t k = 0; k < kernels_.size(); next += kernels_[k++].parameters) {
    use(k, KernelNode{kernels_[k].function,
                      {kernels_[k].blocks, 1, 1},
                      {kThreadsPerBlock, 1, 1},
                      0,
                      next,
                      {}});
  }
}

void LaunchGraph::build(std::vector<void*>& pointers) {
  const Function<void**, void*, void* const*, size_t, const KernelNode*> add(
      "cuGraphAddKernelNode_v2");
  if (!graph_) Function<void**, unsigned>("cuGraphCreate")(&graph_, 0);
  for_each_kernel(pointers, [&](size_t k, const KernelNode& node) {
    if (k < nodes_.size()) return;  // An earlier attempt got this far.
    void* added = nullptr;
    add(&added, graph_, k == 0 ? nullptr : &nodes_.back(), k == 0 ? 0 : 1, &node);
    nodes_.push_back(added);
  });
  Function<void**, void*, uint64_t>("cuGraphInstantiateWithFlags")(&executable_, graph_, 0);
}

void LaunchGraph::launch(std::vector<void*> pointers, void* stream) {
  static const Function<void*, void*, const KernelNode*> update(
      "cuGraphExecKernelNodeSetParams_v2");
  static const Function<void*, void*> launch_graph("cuGraphLaunch");
  const ContextGuard current(context_);
  const std::scoped_lock lock(mutex_);
  // A plain launch refuses another context's kernel, where a graph would run it on that device.
  // And a graph cannot be launched into one that the caller is capturing.
  if (!has_run_ || is_capturing(stream)) {
    for_each_kernel(pointers,
                    [&](size_t, const KernelNode& node) { launch_directly(node, stream); });
    has_run_ = true;
    return;
  }
  if (!executable_) build(pointers);
  if (pointers != pointed_at_) {
    pointed_at_.clear();
    // Launches that are under way keep the pointers that they had.
    for_each_kernel(
        pointers, [&](size_t k, const KernelNode& node) { update(executable_, nodes_[k], &node); });
    pointed_at_ = std::move(pointers);
  }
  launch_graph(executable_, stream);
}

}  // namespace crosswire::detail::gpu
