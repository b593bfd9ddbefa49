#pragma once

#include <thread>

#include "copy/copy_status.h"

namespace tailrace::migrate {

// Whether the input is a terminal, and this process is in its foreground.
[[nodiscard]] bool has_terminal();

// While the thread lives, Enter at the terminal asks for a cutover, and a refusal is logged.
// `status` outlives it.
[[nodiscard]] std::jthread watch_enter_key(CopyStatus& status);

}  // namespace tailrace::migrate
