#pragma once

#include <optional>
#include <string>

// Standard input, and the signals that end a wait for it. Used from one thread.
namespace tailrace::shell {

// From now on SIGINT and SIGTERM are only noted, and a closed pipe is an error like any other. A
// second signal, before the first is handled, ends the process at once, unless `is_interactive`.
void note_signals(bool is_interactive);

// Throws Stopped if a signal has been noted.
void check_signals();

// Forgets a Ctrl-C, and all that was typed ahead of it. False after SIGTERM, which is final.
[[nodiscard]] bool forget_interrupt();

// Both give nothing at the end of the input, and throw Stopped or Error.
[[nodiscard]] std::optional<char> read_byte();
// Without its LF, CRLF or CR.
[[nodiscard]] std::optional<std::string> read_script_line();

}  // namespace tailrace::shell
