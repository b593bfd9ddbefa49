#pragma once

#include "copy/objects/object_plan.h"

// What a running copy says about its objects.
namespace tailrace::migrate {

// Warns, once each, of what stays without --leave, and of what may work differently.
void tell_notes(const ObjectPlan& plan);
// Counts what has arrived.
void tell_outcome(const ObjectPlan& plan);
// Warns of the others, once each.
[[nodiscard]] std::optional<Error> first_blocker(const ObjectPlan& plan);

}  // namespace tailrace::migrate
