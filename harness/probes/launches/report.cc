#include "harness/probes/launches/report.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include <filesystem>
#include <mutex>
#include <set>

#include "fixtures/cuda/real.h"
#include "harness/probes/event_log.h"
#include "harness/probes/launches/caller.h"

namespace crosswire::probes {
namespace {

constinit std::atomic<FindPythonCaller> find_python_caller = nullptr;

nlohmann::json native_frames() {
  std::array<void*, 64> addresses = {};
  const int count = backtrace(addresses.data(), addresses.size());
  nlohmann::json frames = nlohmann::json::array();
  for (int i = 0; i < count; ++i) {
    const char* call = static_cast<const char*>(addresses[i]) - 1;
    Dl_info place = {};
    void* entry = nullptr;
    if (dladdr1(call, &place, &entry, RTLD_DL_LINKMAP) == 0) continue;
    const auto& library = *static_cast<const link_map*>(entry);
    // The program itself has no name there.
    const std::string file =
        *library.l_name ? library.l_name : std::filesystem::read_symlink("/proc/self/exe");
    frames.push_back({{"file", file},
                      {"address", reinterpret_cast<uintptr_t>(call) - library.l_addr},
                      {"function", place.dli_sname ? demangled(place.dli_sname) : ""}});
  }
  return frames;
}

nlohmann::json with_caller(nlohmann::json event) {
  PythonCaller caller = {};
  if (const FindPythonCaller find = find_python_caller) find(&caller);
  event["location"] = caller.location.data();
  event["call"] = caller.call.data();
  event["frames"] = native_frames();
  return event;
}

// An event that is lost must not leave the case looking clean.
template <class Report>
void or_abort(const Report& report) noexcept {
  try {
    report();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "crosswire: the launch check could not report: %s\n", error.what());
    std::abort();
  }
}

bool is_first(std::atomic<uint64_t>& devices, int device) {
  const uint64_t bit = uint64_t{1} << (static_cast<unsigned>(device) % 64);
  return device >= 0 && (devices & bit) == 0 && (devices.fetch_or(bit) & bit) == 0;
}

bool is_first(const std::string& kernel, const Crossing& crossing) {
  static constinit std::mutex mutex;
  static auto* const seen = new std::set<std::tuple<int, int, std::string_view, std::string>>;
  const std::scoped_lock lock(mutex);
  return seen->emplace(crossing.device, crossing.owner, crossing.through, kernel).second;
}

}  // namespace

void crosswire_set_python_caller(FindPythonCaller find) { find_python_caller = find; }

std::string demangled(const char* symbol) {
  // A plain name such as "f" would be read as a type.
  if (!std::string_view(symbol).starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
  return name ? name.get() : symbol;
}

void report_crossing(const std::string& kernel, const Crossing& crossing, bool failed) noexcept {
  or_abort([&] {
    if (!is_first(kernel, crossing)) return;
    nlohmann::json event = {{"kernel", kernel},
                            {"through", crossing.through},
                            {"device", crossing.device},
                            {"owner", crossing.owner},
                            {"failed", failed}};
    if (crossing.parameter) event["parameter"] = *crossing.parameter;
    emit("launch-crossed", with_caller(std::move(event)));
  });
}

void report_context(int device) noexcept {
  static constinit std::atomic<uint64_t> seen = 0;
  if (!is_first(seen, device)) return;
  or_abort([&] {
    emit("context-created", with_caller({{"device", device}}));
    if (cuda::find_real("cuKernelGetParamInfo")) return;
    emit("probe-unattached",
         {{"probe", "launches"}, {"reason", "it needs a driver for CUDA 12.4 or newer"}});
  });
}

void report_use(int device) noexcept {
  static constinit std::atomic<uint64_t> seen = 0;
  if (is_first(seen, device)) or_abort([&] { emit("device-used", {{"device", device}}); });
}

void report_peer_access(int device, int peer, const void* caller) noexcept {
  or_abort([&] {
    emit("peer-enabled", {{"device", device}, {"peer", peer}, {"by", cuda::library_at(caller)}});
  });
}

}  // namespace crosswire::probes
