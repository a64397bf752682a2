#include "harness/env/gpus.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <glob.h>

#include <nlohmann/json.hpp>
#include <set>

#include "fixtures/common/visible.h"
#include "fixtures/cuda/uuid.h"
#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/text.h"

namespace crosswire {
namespace {

nlohmann::json ask_driver() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (!driver) return {{"absence", Machine().absence}};
  const auto call = [&]<class... Arguments>(const char* name, Arguments... arguments) {
    const auto function = reinterpret_cast<cuda::Status (*)(Arguments...)>(dlsym(driver, name));
    return function ? function(arguments...) : cuda::kNotFound;
  };
  int version = 0;
  int count = 0;
  cuda::Status status = call("cuInit", 0U);
  if (status == cuda::kSuccess) status = call("cuDriverGetVersion", &version);
  if (status == cuda::kSuccess) status = call("cuDeviceGetCount", &count);
  nlohmann::json gpus = nlohmann::json::array();
  for (int device = 0; device < count && status == cuda::kSuccess; ++device) {
    cuda::Uuid uuid = {};
    std::array<char, 256> name = {};
    status = call("cuDeviceGetUuid_v2", &uuid, device);
    call("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
    gpus.push_back({cuda::uuid_text(uuid), name.data()});
  }
  if (status == cuda::kNoDevice) return {{"absence", "no GPU is visible"}};
  if (status != cuda::kSuccess) {
    constexpr cuda::Status kOnlyAStub = 34;  // As in an image for building.
    return {{"absence", fmt::format("the NVIDIA driver does not start (CUDA error {})", status)},
            {"failed", status != kOnlyAStub}};
  }
  return {{"gpus", gpus}, {"cuda", version / 1000}};
}

// The driver starts threads, and may crash, so it is kept out of this process.
nlohmann::json ask_driver_in_child() {
  std::array<int, 2> ends = {};
  checked(pipe2(ends.data(), O_CLOEXEC), "pipe");
  const Fd answer(ends[0]);
  Fd write_end(ends[1]);
  const pid_t child = checked(fork(), "fork");
  if (child == 0) {
    const std::string text =
        ask_driver().dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
    _exit(write(write_end.get(), text.data(), text.size()) < 0 ? 1 : 0);
  }
  write_end.close();
  const auto facts = nlohmann::json::parse(read_all(answer, "ask the driver"), nullptr, false);
  wait_for(child);
  return facts.is_object()
             ? facts
             : nlohmann::json{{"absence", "the NVIDIA driver crashed"}, {"failed", true}};
}

// The kernel's driver makes one for each GPU, and a container gets those of its own.
bool has_gpu_nodes() {
  glob_t nodes = {};
  const bool found = glob("/dev/nvidia[0-9]*", 0, nullptr, &nodes) == 0;
  globfree(&nodes);
  return found;
}

}  // namespace

Machine survey_machine() {
  const nlohmann::json facts = ask_driver_in_child();
  const Variables variables = inherited_variables();
  Machine machine{{},
                  facts.value("cuda", 0),
                  facts.value("absence", "no GPU is visible"),
                  variables.contains("CROSSWIRE_SPLIT")};
  for (const auto& gpu : facts.value("gpus", nlohmann::json::array())) {
    machine.gpus.push_back({gpu.at(0), gpu.at(1)});
  }
  const auto setting = variables.find(kVisibleDevices);
  const bool hides_all = setting != variables.end() &&
                         (trim(setting->second).empty() || setting->second.starts_with('-'));
  machine.is_broken =
      machine.gpus.empty() && !hides_all && (facts.value("failed", false) || has_gpu_nodes());
  machine.gpus = allotted_by_ctest(machine.gpus, variables);
  return machine;
}

std::vector<Gpu> allotted_by_ctest(const std::vector<Gpu>& gpus, Variables variables) {
  // Such as "id:0,slots:1;id:2,slots:1". An id is an ordinal.
  std::set<std::string> ids;
  const long groups = std::strtol(variables["CTEST_RESOURCE_GROUP_COUNT"].c_str(), nullptr, 10);
  for (long group = 0; group < std::min(groups, 1024L); ++group) {
    for (const auto allotment :
         split(variables[fmt::format("CTEST_RESOURCE_GROUP_{}_GPUS", group)], ';')) {
      if (allotment.starts_with("id:")) ids.emplace(allotment.substr(3, allotment.find(',') - 3));
    }
  }
  if (ids.empty()) return gpus;
  std::vector<Gpu> allotted;
  for (size_t ordinal = 0; ordinal < gpus.size(); ++ordinal) {
    if (ids.erase(std::to_string(ordinal)) > 0) allotted.push_back(gpus[ordinal]);
  }
  if (ids.empty()) return allotted;
  throw Unusable(
      fmt::format("CTest allotted GPU {}, but {} can be seen here; write its resource file "
                  "again, with: crosswire doctor --resource-file FILE",
                  *ids.begin(), gpus.size()));
}

std::string resource_file(const std::vector<Gpu>& gpus) {
  // A test takes two slots. A lone GPU is split, and four such tests can share it.
  const int slots = gpus.size() == 1 ? 8 : 1;
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (size_t ordinal = 0; ordinal < gpus.size(); ++ordinal) {
    list.push_back({{"id", std::to_string(ordinal)}, {"slots", slots}});
  }
  nlohmann::ordered_json file = {{"version", {{"major", 1}, {"minor", 0}}}};
  file["local"][0]["gpus"] = list;
  return file.dump(2) + '\n';
}

}  // namespace crosswire
