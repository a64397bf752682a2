// Streams, through the interface that every accelerator has.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Event.h>
#include <c10/core/impl/VirtualGuardImpl.h>

namespace crosswire::detail {

inline c10::Stream current_stream(c10::Device device) {
  return c10::impl::VirtualGuardImpl(device.type()).getStream(device);
}

// What is put on `later` from now on runs after what is on `earlier` already.
inline void order_streams(c10::Stream earlier, c10::Stream later) {
  c10::Event event(earlier.device_type());
  event.record(earlier);
  event.block(later);
}

// The allocator otherwise reuses freed memory as soon as the stream that made it is done with it.
inline void note_use_on(c10::Stream stream, const at::Tensor& tensor) {
  if (!tensor.has_storage()) return;
  c10::impl::VirtualGuardImpl(stream.device_type())
      .recordDataPtrOnStream(tensor.storage().data_ptr(), stream);
}

}  // namespace crosswire::detail
