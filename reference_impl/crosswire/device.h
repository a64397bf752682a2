#pragma once

#include <c10/core/Device.h>

#include <iosfwd>
#include <string>
#include <vector>

namespace crosswire {

// One accelerator that exists. It always has an index, so it means the same in every thread and at
// every moment: c10::Device's -1 for "the current one" is what this family of bugs grows from.
class Device {
 public:
  // Each throws c10::ValueError for a CPU device or an index out of range.
  // A device with no index is the one that is current now.
  Device(int64_t index);
  Device(int index) : Device(int64_t{index}) {}
  Device(c10::Device device);
  Device(c10::DeviceType type) : Device(c10::Device(type)) {}
  Device(const std::string& name);
  Device(const char* name) : Device(std::string(name)) {}
  Device(bool) = delete;

  static Device current();

  int index() const { return device_.index(); }
  c10::Device get() const { return device_; }
  operator c10::Device() const { return device_; }
  std::string str() const { return device_.str(); }

  bool operator==(const Device& other) const { return device_ == other.device_; }

 private:
  c10::Device device_;
};

std::ostream& operator<<(std::ostream& out, const Device& device);

// At least one device, and none twice. The order matters: the first holds the original module.
class DeviceList {
 public:
  DeviceList(std::vector<Device> devices);
  DeviceList(std::initializer_list<Device> devices) : DeviceList(std::vector(devices)) {}

  static DeviceList all();

  size_t size() const { return devices_.size(); }
  const Device& operator[](size_t position) const { return devices_.at(position); }
  auto begin() const { return devices_.begin(); }
  auto end() const { return devices_.end(); }
  DeviceList first(size_t count) const;
  std::string str() const;

 private:
  std::vector<Device> devices_;
};

// 0 if there is no accelerator.
int device_count();

// CUDA if this build of LibTorch has none.
c10::DeviceType accelerator_type();

namespace detail {

// -1 if there is no accelerator. Unlike Device::current(), a trace does not count it as a read.
c10::DeviceIndex current_index();

// How often this thread has resolved the current device.
uint64_t reads_of_current_device();

}  // namespace detail
}  // namespace crosswire
