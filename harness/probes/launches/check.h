#pragma once

#include "fixtures/cuda/api.h"

namespace crosswire::probes {

// -1 if there is none.
int current_device();
int device_of(cuda::Context context);

// Reports a launch that the driver has just answered with `status`, if it crossed devices.
// Returns that status.
cuda::Status check_launch(cuda::Status status, cuda::Function handle, cuda::Stream stream,
                          void** values, void** extra) noexcept;

}  // namespace crosswire::probes
