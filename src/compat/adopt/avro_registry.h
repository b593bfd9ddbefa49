#pragma once

#include <map>
#include <memory>
#include <stop_token>
#include <string>

#include "base/net/url.h"
#include "format/avro/record_reader.h"
#include "format/avro/registry.h"
#include "format/debezium/debezium_config.h"

namespace tailrace::migrate {

// The schema registry of a connector's Avro converters. Nothing is registered there.
class AvroRegistry {
 public:
  // Takes the settings that say where it is, which hold secrets. Throws Error.
  AvroRegistry(Settings& settings, const debezium::Config& config);

  // Before any other call. Throws Error unless the registry answers.
  void connect(const std::stop_token& stop);

  [[nodiscard]] const std::shared_ptr<avro::Registry>& client() const { return client_; }
  // For a statement: the password reads `redacted`, and a warning says so.
  [[nodiscard]] std::string shown_url() const;
  // A key or a value, of the connector's or ours. One that cannot be read is given as it is.
  [[nodiscard]] std::string json_of(Bytes record);

 private:
  struct Address {
    Url url;
    bool is_apicurios = false;
  };

  [[nodiscard]] static Address take_address(Settings& settings, const debezium::AvroSettings& of);

  Address address_;
  std::shared_ptr<avro::Registry> client_;
  std::map<std::uint32_t, avro::RecordReader> readers_;  // By the schema's id.
};

}  // namespace tailrace::migrate
