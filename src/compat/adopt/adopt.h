#pragma once

#include <stop_token>
#include <string>

// Taking over from a stopped Debezium or Maxwell. Nothing here writes anywhere.
namespace tailrace::migrate {

// As typed. docs/adopt.md describes each.
struct AdoptOptions {
  std::string config;
  std::string source;
  std::string worker;
  std::string connect_url;
};

// Each returns the statement that carries on from the next row, or throws Error to say why there
// is none.
[[nodiscard]] std::string adopt_debezium(const AdoptOptions& options, const std::stop_token& stop);
[[nodiscard]] std::string adopt_maxwell(const AdoptOptions& options, const std::stop_token& stop);

}  // namespace tailrace::migrate
