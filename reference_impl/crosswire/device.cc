#include "crosswire/device.h"

#include <ATen/DeviceAccelerator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <algorithm>
#include <ostream>

#include "crosswire/seams.h"

namespace crosswire {
namespace {

thread_local uint64_t current_device_reads = 0;

c10::Device checked_device(int64_t index) {
  const int count = device_count();
  TORCH_CHECK_VALUE(count > 0, "crosswire::Device: expected an accelerator, and found none; ",
                    "`crosswire exec` can emulate some");
  TORCH_CHECK_VALUE(index >= 0 && index < count, "crosswire::Device: expected an index from 0 to ",
                    count - 1, ", got ", index, "; for the current device use Device::current()");
  return {accelerator_type(), static_cast<c10::DeviceIndex>(index)};
}

int64_t index_of(c10::Device device) {
  TORCH_CHECK_VALUE(device.type() == accelerator_type(), "crosswire::Device: expected a ",
                    accelerator_type(), " device, got ", device, "; move the data with .to()");
  if (device.has_index()) return device.index();
  ++current_device_reads;
  return rules().index_of_bare_device(detail::current_index());
}

c10::Device parse_device(const std::string& name) {
  try {
    // c10 wraps an index past 127 around, so "cuda:256" would be device 0.
    if (const c10::Device device(name); device.str() == name) return device;
  } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch)
  }
  C10_THROW_ERROR(ValueError,
                  c10::str("crosswire::Device: expected a name such as \"", accelerator_type(),
                           ":0\", with an index below ", device_count(), ", got \"", name, '"'));
}

}  // namespace

Device::Device(int64_t index) : device_(checked_device(index)) {}
Device::Device(c10::Device device) : Device(index_of(device)) {}
Device::Device(const std::string& name) : Device(parse_device(name)) {}

Device Device::current() { return {accelerator_type()}; }

std::ostream& operator<<(std::ostream& out, const Device& device) { return out << device.get(); }

DeviceList::DeviceList(std::vector<Device> devices) : devices_(std::move(devices)) {
  TORCH_CHECK_VALUE(!devices_.empty(),
                    "crosswire::DeviceList: expected at least one device, got none");
  for (const Device& device : devices_) {
    TORCH_CHECK_VALUE(std::ranges::count(devices_, device) == 1,
                      "crosswire::DeviceList: expected each device once, got ", device,
                      " twice in ", str(), "; a device with no index is the current one");
  }
}

DeviceList DeviceList::all() {
  std::vector<Device> devices = {0};
  for (int index = 1; index < device_count(); ++index) devices.emplace_back(index);
  return devices;
}

DeviceList DeviceList::first(size_t count) const {
  return std::vector(begin(), begin() + static_cast<std::ptrdiff_t>(std::min(count, size())));
}

std::string DeviceList::str() const { return '[' + c10::Join(", ", devices_) + ']'; }

int device_count() {
  const c10::DeviceType type = accelerator_type();
  return c10::impl::hasDeviceGuardImpl(type) ? c10::impl::getDeviceGuardImpl(type)->deviceCount()
                                             : 0;
}

c10::DeviceType accelerator_type() {
  static const c10::DeviceType type = at::getAccelerator(false).value_or(c10::kCUDA);
  return type;
}

c10::DeviceIndex detail::current_index() {
  static const bool any = device_count() > 0;
  if (!any) return -1;
  return c10::impl::getDeviceGuardImpl(accelerator_type())->getDevice().index();
}

uint64_t detail::reads_of_current_device() { return current_device_reads; }

}  // namespace crosswire
