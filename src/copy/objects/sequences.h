#pragma once

#include "copy/objects/target_objects.h"

namespace tailrace::migrate {

// Makes the sequences that the target lacks.
void create_sequences(const ObjectPlan& plan, ObjectSession& session);

// Each sequence goes on after the values that the source has given out, or holds in its cache.
void carry_over_sequences(const ObjectPlan& plan, mysql::Connection& source,
                          ObjectSession& session);

}  // namespace tailrace::migrate
