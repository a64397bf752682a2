// Only at::cuda::CUDAGraph can give a capture its own memory and random numbers. Its header needs
// the CUDA Toolkit's, so it is reached by its symbols.
#include "crosswire/capture/cuda_graph.h"

#include <ATen/ops/empty.h>
#include <dlfcn.h>

#include <array>

#include "crosswire/gpu/cuda.h"
#include "crosswire/seams.h"
#include "crosswire/streams.h"

namespace crosswire::detail {
namespace {

template <class Signature>
Signature* graph_method(const std::string& mangled, bool is_required = true) {
  static void* const library = dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
  void* address = library ? dlsym(library, ("_ZN2at4cuda9CUDAGraph" + mangled).c_str()) : nullptr;
  TORCH_CHECK(address || !is_required, "LibTorch's CUDAGraph has no ", mangled);
  return reinterpret_cast<Signature*>(address);
}

class TorchGraph final : public CudaGraph {
 public:
  TorchGraph() {
    // It gained the argument `keep_graph` in 2.8.
    const auto construct = graph_method<void(void*, bool)>("C1Eb", /*is_required=*/false);
    construct ? construct(object_.data(), false)
              : graph_method<void(void*)>("C1Ev")(object_.data());
  }
  TorchGraph(const TorchGraph&) = delete;
  TorchGraph& operator=(const TorchGraph&) = delete;
  ~TorchGraph() override { destroy_(object_.data()); }

  void begin(const CudaGraph* earlier) override {
    scrap_ = at::empty({1}, Device(current_index()).get());
    begin_(object_.data(), earlier ? static_cast<const TorchGraph*>(earlier)->pool_ : Pool(),
           earlier ? kRelaxed : kThisThreadOnly);
  }

  void end() override {
    end_(object_.data());
    pool_ = get_pool_(object_.data());
  }

  // If a spoilt capture ends with an error, LibTorch leaves its allocator and generator capturing
  // for good. So it is given a sound one to end.
  void abandon() override {
    void* stream = gpu::native_handle(current_stream(scrap_.device()));
    void* graph = nullptr;
    gpu::Function<void*, void**>("cuStreamEndCapture").attempt(stream, &graph);
    if (graph) gpu::Function<void*>("cuGraphDestroy").attempt(graph);
    gpu::Function<void*, int>("cuStreamBeginCapture_v2")(stream, kThisThreadOnly);
    scrap_.zero_();  // It warns of an empty one.
    end_(object_.data());
  }

  void replay() override { replay_(object_.data()); }

 private:
  using Pool = std::pair<unsigned long long, unsigned long long>;  // NOLINT(google-runtime-int)
  // Of cudaStreamCaptureMode. With either, the other replicas go on working meanwhile.
  static constexpr int kThisThreadOnly = 1;
  static constexpr int kRelaxed = 2;

  void (*begin_)(void*, Pool, int) =
      graph_method<void(void*, Pool, int)>("13capture_beginESt4pairIyyE21cudaStreamCaptureMode");
  void (*end_)(void*) = graph_method<void(void*)>("11capture_endEv");
  Pool (*get_pool_)(void*) = graph_method<Pool(void*)>("4poolEv");
  void (*replay_)(void*) = graph_method<void(void*)>("6replayEv");
  void (*destroy_)(void*) = graph_method<void(void*)>("D1Ev");
  Pool pool_;
  at::Tensor scrap_;
  // Many times its size in any release.
  alignas(std::max_align_t) std::array<std::byte, 8192> object_ = {};
};

}  // namespace

std::unique_ptr<CudaGraph> make_cuda_graph() {
  if (graph_maker()) return graph_maker()();
  TORCH_CHECK(gpu::is_available() && !driver(), "the devices are not CUDA's own");
  return std::make_unique<TorchGraph>();
}

}  // namespace crosswire::detail
