#pragma once

#include <mutex>
#include <vector>

namespace crosswire::detail::gpu {

// Kernels that run in turn on one device, as one CUDA graph. Many threads may launch it.
class LaunchGraph {
 public:
  struct Kernel {
    void* function;
    unsigned blocks;
    size_t parameters;  // All are pointers.
  };

  LaunchGraph(void* context, std::vector<Kernel> kernels);
  LaunchGraph(const LaunchGraph&) = delete;
  LaunchGraph& operator=(const LaunchGraph&) = delete;
  ~LaunchGraph();

  // `pointers` has each kernel's, in turn. No tensor is copied: the graph is pointed at them.
  void launch(std::vector<void*> pointers, void* stream);

 private:
  template <class Use>
  void for_each_kernel(std::vector<void*>& pointers, const Use& use) const;
  void build(std::vector<void*>& pointers);

  void* context_;
  std::vector<Kernel> kernels_;
  std::mutex mutex_;
  bool has_run_ = false;
  void* graph_ = nullptr;
  void* executable_ = nullptr;
  std::vector<void*> nodes_;
  std::vector<void*> pointed_at_;
};

}  // namespace crosswire::detail::gpu
