#pragma once

namespace crosswire::probes {

// Tells the launch probe how to find the running Python line. False if that probe is not loaded.
bool connect_launch_probe();

}  // namespace crosswire::probes
