#include "lake/table/table_rows.h"

#include "lake/table/contents.h"

namespace tailrace::lake {
namespace {

Layout readable_layout(const LoadedTable& table, const Metadata& metadata) try {
  return metadata.layout ? *metadata.layout
                         : Layout::parse(metadata.schemas.at(metadata.schema_id), {}, 0);
} catch (const DecodeError& error) {
  throw Error{"cannot read the Iceberg table " + table.name.text() + ": " + error.what(),
              Fix{"rescan that table"}};
}

}  // namespace

TableView view_of(const LoadedTable& table) {
  const Metadata metadata{table};
  return {readable_layout(table, metadata), metadata.current,
          metadata.progress ? metadata.progress->position : ""};
}

void read_rows(const LoadedTable& table, const std::function<void(Bytes record)>& visit) {
  const Metadata metadata{table};
  const Layout layout = readable_layout(table, metadata);
  Contents contents;
  contents.load(table.files, metadata.find(metadata.current));
  for (const auto& [path, file] : contents.data()) {
    const Positions deleted = contents.deleted_in(file);
    read_records(*table.files, file.entry->file, layout.fields,
                 [&](std::uint64_t position, Bytes record) {
                   if (!deleted.contains(position)) visit(record);
                 });
  }
}

}  // namespace tailrace::lake
