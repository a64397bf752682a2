#include "crosswire/gpu/nvrtc.h"

#include <c10/util/ScopeExit.h>
#include <dlfcn.h>

#include <array>
#include <filesystem>

#include "crosswire/gpu/cuda.h"

namespace crosswire::detail::gpu {
namespace {

// NVRTC looks for this by name, and a wheel's folder is on no search path.
void load_builtins() {
  Dl_info place = {};
  if (dladdr(find_function("nvrtcVersion"), &place) == 0) return;
  const std::string name = "libnvrtc-builtins.so." + nvrtc_version();
  dlopen(std::filesystem::path(place.dli_fname).replace_filename(name).c_str(), RTLD_LAZY);
}

std::string fetch(void* program, const std::string& getter) {
  size_t size = 0;
  Function<void*, size_t*>((getter + "Size").c_str()).attempt(program, &size);
  std::string bytes(size, '\0');
  if (size > 0) Function<void*, char*>(getter.c_str()).attempt(program, bytes.data());
  return bytes;
}

}  // namespace

std::string nvrtc_version() {
  int major = 0;
  int minor = 0;
  Function<int*, int*>("nvrtcVersion").attempt(&major, &minor);
  return std::to_string(major) + '.' + std::to_string(minor);
}

std::string compile_source(const std::string& source, const std::string& architecture) {
  const Function<void**, const char*, const char*, int, void*, void*> create("nvrtcCreateProgram");
  const Function<void*, int, const char* const*> compile("nvrtcCompileProgram");
  const Function<void**> destroy("nvrtcDestroyProgram");
  load_builtins();
  void* program = nullptr;
  int status = create.attempt(&program, source.c_str(), "fused.cu", 0, nullptr, nullptr);
  const auto cleanup = c10::make_scope_exit([&] { destroy.attempt(&program); });
  const std::string target = "--gpu-architecture=" + architecture;
  // Eager code rounds after each operator, so two must not become one multiply-add.
  const std::array options = {target.c_str(), "--fmad=false"};
  if (status == 0) status = compile.attempt(program, options.size(), options.data());
  std::string code = status == 0 ? fetch(program, "nvrtcGetCUBIN") : "";
  TORCH_CHECK(!code.empty(), "crosswire: NVRTC ", nvrtc_version(), " could not compile for ",
              architecture, " (error ", status,
              "): ", fetch(program, "nvrtcGetProgramLog").c_str());
  return code;
}

}  // namespace crosswire::detail::gpu
