#pragma once

#include "format/parquet/file.h"

namespace tailrace::parquet {

// What the module in module/ exports. It is the only code that sees Apache's libraries.
struct Module {
  decltype(&parquet::make_writer) make_writer;
  decltype(&parquet::make_reader) make_reader;
};

}  // namespace tailrace::parquet

// Count this up with any change to file.h or record.h: a running program may find the module of an
// upgrade.
extern "C" [[gnu::visibility("default")]] const tailrace::parquet::Module tailrace_parquet_1;
