#pragma once

#include <string>

#include "base/buffer.h"
#include "change/table_schema.h"
#include "change/value.h"

// Values as SQL for a Target's session. They throw DecodeError.
namespace tailrace::mysql {

void append_quoted(Buffer& out, Bytes text);
// What that was given, from the first quote in `sql`, which then begins after the last.
[[nodiscard]] std::string take_quoted(Bytes& sql);

// The literal reads alike on MySQL and MariaDB, and differs whenever the stored values do, but for
// the types inside a document.
void append_literal(Buffer& out, const Column& column, const Value& value);

// For a JSON column of MySQL, whose parser would round some numbers, and takes no marks.
void append_document(Buffer& out, Bytes json);

}  // namespace tailrace::mysql
