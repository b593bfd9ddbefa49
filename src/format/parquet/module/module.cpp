#include "format/parquet/module.h"

#include "format/parquet/module/apache.h"

const tailrace::parquet::Module tailrace_parquet_1{tailrace::parquet::open_writer,
                                                   tailrace::parquet::open_reader};
