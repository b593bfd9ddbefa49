#pragma once

#include "base/buffer.h"

namespace tailrace::mysql {

// As MySQL prints a double inside a JSON document. Throws DecodeError.
void append_json_double(Buffer& out, double number);

}  // namespace tailrace::mysql
