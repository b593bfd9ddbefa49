#pragma once

#include "base/buffer.h"
#include "base/bytes.h"

// MySQL's binary JSON. Both functions append what SELECT would show (numbers digit for digit) as
// json_text.h spells it, and throw DecodeError for malformed or too deeply nested input.
// `has_marks` adds those of json_types.h.
namespace tailrace::mysql::binlog {

void append_binary_json(Buffer& out, Bytes document, bool has_marks = false);

// The document `before` after a partial update. `diffs` comes without its 4-byte length.
void append_patched_json(Buffer& out, Bytes before, Bytes diffs, bool has_marks = false);

}  // namespace tailrace::mysql::binlog
