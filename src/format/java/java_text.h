#pragma once

#include <string>

#include "base/buffer.h"
#include "base/bytes.h"

// Text as Java programs write it. Keys are hashed, so the bytes matter and not only their meaning.
namespace tailrace::java {

// A JSON string as Jackson writes one to bytes: characters past U+FFFF are escaped pairs.
void append_string(Buffer& out, Bytes utf8);
[[nodiscard]] std::string quoted(Bytes utf8);

// Double.toString and Float.toString: `1.0`, `0.001`, `1.0E-4`, `1.0E7`. As in Jackson, what is no
// number in JSON has quotes.
[[nodiscard]] std::string number_text(double number);
[[nodiscard]] std::string number_text(float number);

// A MySQL JSON value without white space, as its binlog library prints one.
[[nodiscard]] std::string compact_json(Bytes document);

// With `_` for each UTF-16 unit that a Kafka topic cannot hold.
[[nodiscard]] std::string topic_name(Bytes utf8);

[[nodiscard]] std::u16string to_utf16(Bytes utf8);

}  // namespace tailrace::java
