#pragma once

#include <stop_token>
#include <string>

#include "login/aws/credentials.h"

namespace tailrace {

// This machine's keys, from the first source that is set up, in the order of AWS's own tools: the
// variables; the profile's role; a web identity; the profile's keys or process; the container's
// role; the instance's. That source's failure is thrown, as going on to the next would act as
// someone else. `region` is as in Sts::near.
[[nodiscard]] Credentials find_implicit_credentials(const std::string& region,
                                                    const std::stop_token& stop);

}  // namespace tailrace
