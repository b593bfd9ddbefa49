#pragma once

#include <exception>
#include <memory>

#include "sink/sink.h"

namespace tailrace {

// Nobody reads the output any more, as after `| head`. Not a failure.
class OutputClosed : public std::exception {};

// Both throw OutputClosed; the first also Error.
void write_to_stdout(Bytes bytes);
void check_stdout_is_read();

// One message a line, written in blocks and whenever the source is quiet. SIGPIPE must be ignored.
// What is written cannot be taken back, so no failure of it is a TransientError.
[[nodiscard]] std::unique_ptr<Sink> make_stdout_sink();

}  // namespace tailrace
