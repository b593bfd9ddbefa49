#include <fmt/core.h>

#include "base/text/text.h"
#include "format/debezium/field.h"
#include "format/java/java_text.h"

namespace tailrace::debezium {
namespace {

ConnectType plain(std::string_view type) { return {fmt::format(R"("type":"{}")", type)}; }

ConnectType named(ConnectType type, std::string_view name, std::string_view more = {}) {
  type.logical_name = fmt::format(R"(,"name":"{}","version":1{})", name, more);
  return type;
}

ConnectType own(std::string_view type, std::string_view name, const std::string& parameters = {}) {
  return named(plain(type), fmt::format("io.debezium.{}", name),
               parameters.empty() ? "" : R"(,"parameters":{)" + parameters + "}");
}

ConnectType connects(std::string_view type, std::string_view name, std::string_view more = {}) {
  return named(plain(type), fmt::format("org.apache.kafka.connect.data.{}", name), more);
}

ConnectType precise_decimal(unsigned precision, unsigned scale) {
  return connects("bytes", "Decimal",
                  fmt::format(R"(,"parameters":{{"scale":"{}","connect.decimal.precision":"{}"}})",
                              scale, precision));
}

ConnectType integer_type(const Declaration& declared, const Config& config) {
  const std::string& word = declared.type;
  if (word == "tinyint") return plain("int16");
  if (word == "smallint") return plain(declared.is_unsigned ? "int32" : "int16");
  if (word == "mediumint") return plain("int32");
  if (word == "int") return plain(declared.is_unsigned ? "int64" : "int32");
  return declared.is_unsigned && config.is_bigint_precise ? precise_decimal(20, 0) : plain("int64");
}

ConnectType decimal_type(const Declaration& declared, Config::Decimals mode) {
  if (mode == Config::Decimals::precise) return precise_decimal(declared.precision, declared.scale);
  return plain(mode == Config::Decimals::text ? "string" : "double");
}

std::string allowed_labels(const Column& column) {
  const ColumnText text{column};
  std::vector<std::string> labels;
  for (std::size_t i = 1; i <= column.labels.size(); ++i) {
    std::string& label = labels.emplace_back();
    for (const char c : text.of_enumeration(i)) label.append(c == ',' ? 1 : 0, '\\').push_back(c);
  }
  return R"("allowed":)" + java::quoted(join(labels, ","));
}

ConnectType geometry_type(bool is_point) {
  constexpr std::string_view coordinates = R"({"type":"double","optional":false,"field":"x"},)"
                                           R"({"type":"double","optional":false,"field":"y"},)";
  const ConnectType fields{
      fmt::format(R"("type":"struct","fields":[{}{{"type":"bytes","optional":{},"field":"wkb"}},)"
                  R"({{"type":"int32","optional":true,"field":"srid"}}])",
                  is_point ? coordinates : "", is_point)};
  return is_point
             ? named(fields, "io.debezium.data.geometry.Point", R"-(,"doc":"Geometry (POINT)")-")
             : named(fields, "io.debezium.data.geometry.Geometry", R"(,"doc":"Geometry")");
}

}  // namespace

ConnectType connect_type_of(const Column& column, Flavor flavor, const Config& config) {
  const Declaration& declared = column.declared;
  const bool is_connects = config.has_connect_times;
  switch (column.type) {
    case ColumnType::signed_integer:
    case ColumnType::unsigned_integer: return integer_type(declared, config);
    case ColumnType::year: return own("int32", "time.Year");
    case ColumnType::bit:
      return column.bits == 1
                 ? plain("boolean")
                 : own("bytes", "data.Bits", fmt::format(R"("length":"{}")", column.bits));
    case ColumnType::float32: return plain(declared.unlogged.has_fixed_digits ? "double" : "float");
    case ColumnType::float64: return plain("double");
    case ColumnType::decimal: return decimal_type(declared, config.decimals);
    case ColumnType::binary:
      return plain(config.binaries == Config::Binaries::bytes ? "bytes" : "string");
    case ColumnType::enumeration: return own("string", "data.Enum", allowed_labels(column));
    case ColumnType::set: return own("string", "data.EnumSet", allowed_labels(column));
    case ColumnType::date:
      return is_connects ? connects("int32", "Date") : own("int32", "time.Date");
    case ColumnType::time:
      return is_connects ? connects("int32", "Time") : own("int64", "time.MicroTime");
    case ColumnType::datetime:
      if (is_connects) return connects("int64", "Timestamp");
      return own("int64",
                 has_microseconds(column, config) ? "time.MicroTimestamp" : "time.Timestamp");
    case ColumnType::timestamp: return own("string", "time.ZonedTimestamp");
    case ColumnType::json:
      return flavor == Flavor::mysql ? own("string", "data.Json") : plain("string");
    case ColumnType::geometry: return geometry_type(declared.unlogged.is_point);
    case ColumnType::vector:
      return named({R"("type":"array","items":{"type":"float","optional":false})"},
                   "io.debezium.data.FloatVector");
    case ColumnType::uuid: return own("string", "data.Uuid");
    case ColumnType::text:
    case ColumnType::inet4:
    case ColumnType::inet6: break;
  }
  return plain("string");
}

}  // namespace tailrace::debezium
