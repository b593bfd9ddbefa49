#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/text/text.h"
#include "jobs/etcd/client.h"
#include "jobs/job_store.h"

// The keys and values of a store in etcd. docs/cluster.md describes them.
namespace tailrace::etcd {

namespace keys {

inline constexpr const char* format = "format";
inline constexpr const char* store_id = "id";
inline constexpr const char* identities = "identities/";
inline constexpr const char* states = "state/";
inline constexpr const char* parts = "parts/";
// Every node watches this folder, so checkpoints are outside it.
inline constexpr const char* shared = "shared/";
inline constexpr const char* jobs = "shared/jobs/";
inline constexpr const char* connections = "shared/connections/";
inline constexpr const char* nodes = "shared/nodes/";
inline constexpr const char* owners = "shared/owners/";
inline constexpr const char* questions = "shared/questions/";
inline constexpr const char* answers = "shared/answers/";

[[nodiscard]] inline std::string in(std::string_view folder, std::uint64_t id) {
  return fmt::format("{}{}", folder, id);
}
[[nodiscard]] inline std::optional<std::uint64_t> id_in(std::string_view folder,
                                                        std::string_view key) {
  if (!key.starts_with(folder)) return std::nullopt;
  return parse_number<std::uint64_t>(key.substr(folder.size()));
}
// Without a field, the folder of all the job's state.
[[nodiscard]] inline std::string state(std::uint64_t job_id, std::string_view field = "") {
  return fmt::format("{}{}/{}", states, job_id, field);
}
// Without a digest, the folder of all the job's checkpoint parts.
[[nodiscard]] inline std::string part(std::uint64_t job_id, std::string_view digest = "") {
  return fmt::format("{}{}/{}", parts, job_id, digest);
}
[[nodiscard]] inline std::string head(std::uint64_t job_id) { return state(job_id, "head"); }

}  // namespace keys

// A job's head is `EPOCH WRITE`.
[[nodiscard]] std::uint64_t epoch_in(std::string_view head);
[[nodiscard]] std::string first_head(std::uint64_t epoch);

// Compressed, since etcd limits a request's size and keeps each version until it compacts; and with
// a checksum. Empty stays empty. `unpack` throws Error.
[[nodiscard]] std::string pack(Bytes bytes);
[[nodiscard]] std::string unpack(Bytes packed);

[[nodiscard]] std::string pack_definition(const JobDefinition& definition);
[[nodiscard]] JobDefinition unpack_definition(Bytes packed);
// From an Outcome that has the job's state and its parts.
[[nodiscard]] StoredCheckpoint checkpoint_in(const Outcome& read, std::uint64_t job_id);

// Runs `record`, a step that writes a checkpoint's record, with the changes to its parts. What does
// not fit in one step goes into others: additions before it, and erasures after it.
void write_with_parts(std::uint64_t job_id, Txn record, const HeldParts::Difference& difference,
                      const std::function<void(const Txn&)>& run);

[[nodiscard]] std::string pack_texts(const std::vector<std::string>& texts);
[[nodiscard]] std::vector<std::string> unpack_texts(Bytes packed);

}  // namespace tailrace::etcd
