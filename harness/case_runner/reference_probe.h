#pragma once

namespace crosswire::probes {

// Reports what the reference implementation and the dispatcher do, as events.
void attach_to_reference();

}  // namespace crosswire::probes
