// Installs a script's dependencies beside an environment that crosswire provisioned.
#pragma once

#include "harness/catalog/case.h"
#include "harness/env/environment.h"

namespace crosswire {

// Does nothing if the environment has them, or is the user's own. A failure is recorded, so that
// the case is a `skip` that names it.
void add_dependencies(const Case& subject, Environment& environment);

// The release that the header pins with ==, or nothing.
std::string pinned_release(const Header& header);

}  // namespace crosswire
