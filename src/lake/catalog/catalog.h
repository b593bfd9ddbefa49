#pragma once

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "change/table_schema.h"
#include "feed/sink_type.h"
#include "lake/catalog/files.h"

namespace tailrace::lake {

// A table as one load showed it.
struct LoadedTable {
  TableName name;
  boost::json::object metadata;  // As in a metadata file.
  std::string metadata_location;
  // With whatever credentials the catalog gives for it, which it renews by itself. It must not
  // outlive the catalog.
  std::shared_ptr<Files> files;
};

// Where Iceberg tables are found and committed to. Used from one thread. Calls throw TransientError
// while it is down, and Error for what it refuses.
class Catalog {
 public:
  virtual ~Catalog() = default;

  // Proves that it can be reached and will take writes, as far as that can be told without a table.
  // Gives up soon.
  virtual void probe() = 0;
  // For messages.
  [[nodiscard]] virtual std::string place_of(const TableName& table) const = 0;

  [[nodiscard]] virtual std::optional<LoadedTable> load(const TableName& table) = 0;

  // Makes an unpartitioned table of format 2, and its namespace if need be. If the table is there,
  // loads it. A catalog may give the fields other ids than `schema` has.
  [[nodiscard]] virtual LoadedTable create(const TableName& table,
                                           const boost::json::object& schema,
                                           const boost::json::object& properties) = 0;

  // `requirements` and `updates` are those of the REST protocol. Gives the table as it then is, or
  // nothing if it has changed since `base` or is gone. Neither that nor an exception proves that
  // the commit has failed, or will not land later.
  [[nodiscard]] virtual std::optional<LoadedTable> commit(const LoadedTable& base,
                                                          const boost::json::array& requirements,
                                                          const boost::json::array& updates) = 0;
  // For a writer that finds its commit made: finishes what a crash may have left undone.
  virtual void confirm(const LoadedTable& /*table*/) {}
};

// An `iceberg+` URI. Parsing does no I/O, and throws UsageError.
struct CatalogAddress {
  SinkAddress sink;           // All but its plan, title and options.
  bool keeps_itself = false;  // The service compacts and expires, as S3 Tables does.
  std::function<std::unique_ptr<Catalog>(const std::stop_token&)> open;

  [[nodiscard]] static CatalogAddress parse(const SinkUri& uri);
};

// Azure's are only here to be refused with a way on.
inline const std::vector<std::string_view> catalog_schemes{
    "iceberg+file",  "iceberg+s3",         "iceberg+http",         "iceberg+https",
    "iceberg+azure", "iceberg+azure-blob", "iceberg+azure-storage"};

}  // namespace tailrace::lake
