#include "jobs/etcd/layout.h"

#include <zstd.h>

#include "base/text/typed_text.h"
#include "feed/checkpoint/stored_record.h"

namespace tailrace::etcd {
namespace {

constexpr std::size_t max_unpacked_bytes = 256 << 20;
// By default, etcd takes 128 operations and 1.5 MB in one request.
constexpr std::size_t parts_per_step = 100;
constexpr std::size_t bytes_per_step = 512 << 10;

}  // namespace

std::uint64_t epoch_in(std::string_view head) {
  return parse_number<std::uint64_t>(cut(head, ' ').before).value_or(0);
}

std::string first_head(std::uint64_t epoch) { return fmt::format("{} 0", epoch); }

std::string pack(Bytes bytes) {
  if (bytes.empty()) return "";
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context{ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx};
  if (!context) throw std::bad_alloc{};
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compress2(context.get(), packed.data(), packed.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw std::bad_alloc{};
  packed.resize(size);
  return packed;
}

std::string unpack(Bytes packed) {
  if (packed.empty()) return "";
  const std::uint64_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size <= max_unpacked_bytes) {
    std::string bytes(size, '\0');
    if (ZSTD_decompress(bytes.data(), size, packed.data(), packed.size()) == size) return bytes;
  }
  throw Error{"the store is corrupt: a value in etcd does not match its checksum",
              Fix{"restore etcd from a snapshot, and let nothing else write under the prefix"}};
}

std::string pack_definition(const JobDefinition& definition) {
  boost::json::object options;
  for (const auto& [name, value] : definition.options) {
    options[name] = value ? boost::json::value(*value) : boost::json::value{};
  }
  return pack(boost::json::serialize(boost::json::object{{"version", stored::format_version},
                                                         {"identity", definition.identity},
                                                         {"description", definition.description},
                                                         {"options", options},
                                                         {"served", definition.served}}));
}

JobDefinition unpack_definition(Bytes packed) {
  return stored::parse("definition", unpack(packed), [](const boost::json::object& record) {
    JobDefinition definition{
        .identity = stored::text_of(record.at("identity")),
        .description = without_webhook_path(stored::text_of(record.at("description"))),
        .served = stored::text_of(record.at("served"))};
    for (const auto& option : record.at("options").as_object()) {
      std::optional<std::string>& value = definition.options[std::string{option.key()}];
      if (!option.value().is_null()) value = stored::text_of(option.value());
    }
    return definition;
  });
}

StoredCheckpoint checkpoint_in(const Outcome& read, std::uint64_t job_id) {
  const std::string folder = keys::part(job_id);
  auto parts = std::make_shared<CheckpointParts>();
  for (auto each = read.entries.lower_bound(folder);
       each != read.entries.end() && each->first.starts_with(folder); ++each) {
    parts->push_back({each->first.substr(folder.size()), unpack(each->second.value)});
  }
  return {unpack(read.at(keys::state(job_id, "checkpoint")).value), std::move(parts)};
}

void write_with_parts(std::uint64_t job_id, Txn record, const HeldParts::Difference& difference,
                      const std::function<void(const Txn&)>& run) {
  Txn step;
  std::size_t bytes = 0;
  const auto run_if_full = [&] {
    if (step.puts.size() + step.erases.size() < parts_per_step && bytes < bytes_per_step) return;
    run(std::exchange(step, {}));
    bytes = 0;
  };
  for (const auto& [digest, content] : difference.added) {
    bytes += (step.puts[keys::part(job_id, digest)] = pack(content)).size();
    run_if_full();
  }
  record.puts.merge(step.puts);
  run(record);
  step = {};
  for (const std::string& digest : difference.dropped) {
    step.erases.push_back(keys::part(job_id, digest));
    run_if_full();
  }
  if (!step.erases.empty()) run(step);
}

std::string pack_texts(const std::vector<std::string>& texts) {
  if (texts.empty()) return "";
  return pack(boost::json::serialize(boost::json::object{
      {"version", stored::format_version}, {"texts", boost::json::value_from(texts)}}));
}

std::vector<std::string> unpack_texts(Bytes packed) {
  if (packed.empty()) return {};
  return stored::parse("history", unpack(packed), [](const boost::json::object& record) {
    return boost::json::value_to<std::vector<std::string>>(record.at("texts"));
  });
}

}  // namespace tailrace::etcd
