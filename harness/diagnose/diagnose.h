// Events in, findings out. Nothing here sees a case's name or expectations.
#pragma once

#include <map>
#include <vector>

#include "harness/diagnose/events.h"
#include "harness/diagnose/finding.h"

namespace crosswire {

using Findings = std::vector<Finding>;

// Errors first, causes before their effects, and each once.
Findings diagnose(const Events& events);

// The findings of `events` alone, though their causes may lie in `earlier`.
Findings diagnose_after(Events earlier, const Events& events);

// Why each probe that could not attach did not, by its name.
using UnattachedProbes = std::map<std::string, std::string>;
UnattachedProbes unattached_probes(const Events& events);

// Whether a finding of this kind and layer could have gone unseen.
bool is_blind_to(const UnattachedProbes& unattached, std::string_view kind, std::string_view layer);

// Takes out the launches of kernels whose whole or bare name matches a glob.
void drop_launches_of(const std::vector<std::string>& patterns, Events& events);

// The parts of diagnose().
Findings find_cache_collisions(const Events& events);
Findings find_missing_guards(const Events& events);
Findings find_failed_guards(const Events& events);
Findings find_reference_faults(const Events& events);
Findings find_replica_aliases(const Events& events);
Findings find_cross_device_operators(const Events& events);
Findings find_foreign_launches(const Events& events);
Findings find_stray_contexts(const Events& events);

}  // namespace crosswire
