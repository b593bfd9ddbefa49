#pragma once

#include "copy/copy_plan.h"
#include "copy/objects/object_plan.h"

// What a copy says about its objects.
namespace tailrace::migrate {

// A row for each object, and all findings but the blockers.
void add_to_plan(const ObjectPlan& objects, Plan& plan);

// Warns, once each, of what stays without --leave, and of what may work differently.
void tell_notes(const ObjectPlan& plan);
// Counts what has arrived.
void tell_outcome(const ObjectPlan& plan);
// Warns of the others, once each.
[[nodiscard]] std::optional<Error> first_blocker(const ObjectPlan& plan);

}  // namespace tailrace::migrate
