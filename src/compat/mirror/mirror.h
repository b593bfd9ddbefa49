#pragma once

#include <stop_token>
#include <string>

#include "sql/result.h"

// Moving between MirrorMaker 1, whose offsets are a consumer group's on the source, and MirrorMaker
// 2, whose offsets are Connect's on the target. All of these throw Error.
namespace tailrace::migrate {

// As typed. docs/mirror.md describes each.
struct MirrorOptions {
  std::string source;
  std::string target;
  std::string source_config;
  std::string target_config;
  std::string group;
  std::string alias;
  std::string target_alias;
  std::string topics;
  std::string offsets_topic;
  std::string connector;  // On a Connect cluster.
  std::string connect_url;
  std::string missing;  // earliest, latest, or empty.
  std::string properties;
  std::string from;
  int replication_factor = 0;
  bool overwrite = false;
  bool dry_run = false;
};

[[nodiscard]] Result migrate_mirror(const MirrorOptions& options, const std::stop_token& stop);
[[nodiscard]] Result roll_back_mirror(const MirrorOptions& options, const std::stop_token& stop);

struct MirrorVerdict {
  Result result;
  bool is_equal = true;
};
[[nodiscard]] MirrorVerdict verify_mirror(const MirrorOptions& options,
                                          const std::stop_token& stop);

}  // namespace tailrace::migrate
