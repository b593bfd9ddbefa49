#pragma once

#include <functional>

#include "jobs/result.h"

namespace tailrace {

// The SELECT list, WHERE, ORDER BY and LIMIT around a SHOW. Throws UsageError for a column that
// the result lacks. Empty for a plain SHOW.
using Selection = std::function<Result(Result)>;

}  // namespace tailrace
