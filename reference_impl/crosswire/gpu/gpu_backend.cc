// Its code is sections, each a decimal length, a newline and that many bytes: the interpreter's
// plan, then machine code for each role.
#include <ATen/ops/empty_strided.h>

#include <charconv>

#include "crosswire/compiler/replay.h"
#include "crosswire/gpu/cuda.h"
#include "crosswire/gpu/fusion.h"
#include "crosswire/gpu/launch_graph.h"
#include "crosswire/gpu/module.h"
#include "crosswire/gpu/nvrtc.h"
#include "crosswire/plain_tensors.h"
#include "crosswire/streams.h"

namespace crosswire {
namespace detail::gpu {
namespace {

class LoadedChain final : public detail::Shortcut {
 public:
  LoadedChain(const Graph& graph, Chain chain, const std::string& code, Device device)
      : graph_(graph),
        chain_(std::move(chain)),
        device_(device),
        module_(LoadedModule::load(code, device)),
        launches_(context_of(device), kernels()) {}

  size_t end() const override { return chain_.end; }

  bool try_run(Tensors& slots) const override {
    for (const FusedKernel& kernel : chain_.kernels) {
      for (const int32_t id : kernel.reads) {
        // One that is not there yet is an earlier kernel's.
        if (slots[id].defined() && !is_as_traced(slots[id], graph_.values[id])) return false;
      }
    }
    std::vector<void*> pointers;
    for (const FusedKernel& kernel : chain_.kernels) {
      for (const int32_t id : kernel.reads) {
        pointers.push_back(const_cast<void*>(slots[id].const_data_ptr()));
      }
      for (const int32_t id : kernel.writes) {
        const Graph::Value& value = graph_.values[id];
        slots[id] = at::empty_strided(value.sizes, value.strides,
                                      at::device(device_.get()).dtype(value.dtype));
        pointers.push_back(slots[id].mutable_data_ptr());
      }
    }
    launches_.launch(std::move(pointers), native_handle(detail::current_stream(device_)));
    return true;
  }

 private:
  std::vector<LaunchGraph::Kernel> kernels() const {
    std::vector<LaunchGraph::Kernel> all;
    for (const FusedKernel& kernel : chain_.kernels) {
      all.push_back({module_->function(kernel.name),
                     static_cast<unsigned>((kernel.elements - 1) / kThreadsPerBlock + 1),
                     kernel.reads.size() + kernel.writes.size()});
    }
    return all;
  }

  // The guards do not cover what other operators return, nor a forward gradient.
  bool is_as_traced(const at::Tensor& tensor, const Graph::Value& value) const {
    return detail::is_plain(tensor) && tensor.device() == device_.get() &&
           tensor.scalar_type() == value.dtype && tensor.sizes() == value.sizes &&
           tensor.strides() == value.strides;
  }

  const Graph& graph_;
  Chain chain_;
  Device device_;
  std::shared_ptr<const LoadedModule> module_;
  mutable LaunchGraph launches_;
};

std::string section(const std::string& bytes) {
  return std::to_string(bytes.size()) + '\n' + bytes;
}

std::string take_section(std::string_view& code) {
  size_t size = std::string_view::npos;
  const size_t start =
      std::from_chars(code.data(), code.data() + code.size(), size).ptr - code.data() + 1;
  TORCH_CHECK(
      start <= code.size() && size <= code.size() - start,
      "crosswire: expected the GPU back end's code, got something else; delete the disk cache");
  const std::string_view bytes = code.substr(start, size);
  code.remove_prefix(start + size);
  return std::string(bytes);
}

class GpuBackend final : public Backend {
 public:
  std::string name() const override { return "gpu 1, NVRTC " + nvrtc_version(); }

  std::string compile(const Graph& graph,
                      const std::vector<std::string>& architectures) const override {
    const detail::Plan plan = detail::make_plan(graph);
    const std::vector<Chain> chains = find_chains(graph, plan);
    std::string code = section(detail::encode_plan(plan));
    for (int32_t role = 0; role < std::ssize(architectures); ++role) {
      const std::string source = source_for(graph, chains, role);
      code += section(source.empty() ? source : compile_source(source, architectures[role]));
    }
    return code;
  }

  std::unique_ptr<Program> load(std::shared_ptr<const Artifact> artifact,
                                const Binding& binding) const override {
    const Graph& graph = artifact->graph;
    std::string_view code = artifact->code;
    detail::Plan plan = detail::decode_plan(take_section(code), graph);
    std::vector<std::string> by_role(binding.size());
    for (std::string& machine_code : by_role) machine_code = take_section(code);
    detail::Shortcuts shortcuts;
    for (const Chain& chain : find_chains(graph, plan)) {
      shortcuts[chain.begin] =
          std::make_unique<LoadedChain>(graph, chain, by_role[chain.role], binding[chain.role]);
    }
    return detail::make_replay(std::move(artifact), std::move(plan), binding, std::move(shortcuts));
  }
};

}  // namespace
}  // namespace detail::gpu

const std::shared_ptr<const Backend>& gpu_backend() {
  static const std::shared_ptr<const Backend> instance =
      detail::gpu::is_available() ? std::make_shared<detail::gpu::GpuBackend>() : nullptr;
  return instance;
}

}  // namespace crosswire
