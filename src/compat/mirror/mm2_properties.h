#pragma once

#include "compat/mirror/mirror_pair.h"

namespace tailrace::migrate {

// Writes the file that makes MirrorMaker 2 find the offsets and keep the topics' names. One that
// exists is left as it is.
void write_mm2_properties(const MirrorPair& pair, const std::set<std::string>& topics,
                          int replicas);

}  // namespace tailrace::migrate
