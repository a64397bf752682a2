#include "harness/diagnose/activity.h"

namespace crosswire {

std::vector<std::string> Activity::device_names() const {
  std::vector<std::string> names;
  names.reserve(devices.size());
  for (const int index : devices) names.push_back("cuda:" + std::to_string(index));
  return names;
}

Activity activity_in(const Events& events) {
  Activity activity;
  // The second is the launch check's, which also sees what goes round the dispatcher.
  for (const char* name : {"tensor-made", "device-used"}) {
    for (const Event* use : events_named(events, name)) {
      const Event& device = field_of(*use, "device");
      if (device.is_number_integer()) activity.devices.insert(device.get<int>());
    }
  }
  activity.graphs = events_named(events, "graph-compiled").size();
  const auto saw = [&](const char* name) { return !events_named(events, name).empty(); };
  // Counting the devices may be a script's whole subject, or its reason to give up.
  const bool gave_up = saw("exit-called") || saw("test-skipped");
  activity.exercised_cuda =
      !activity.devices.empty() || saw("cuda-started") || (saw("devices-counted") && !gave_up);
  return activity;
}

}  // namespace crosswire
