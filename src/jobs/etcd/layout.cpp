#include "jobs/etcd/layout.h"

#include <zstd.h>

#include "base/text/typed_text.h"
#include "feed/checkpoint/stored_record.h"
#include "jobs/webhook_paths.h"

namespace tailrace::etcd {
namespace {

constexpr std::size_t max_unpacked_bytes = 256 << 20;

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
