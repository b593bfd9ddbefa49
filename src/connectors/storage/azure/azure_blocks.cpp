#include "connectors/storage/azure/azure_blocks.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/digest.h"
#include "base/text/text.h"
#include "base/text/typed_text.h"
#include "connectors/storage/file_names.h"

namespace tailrace {
namespace {

constexpr std::size_t most_blocks = 50'000;

// A blob's ids must all have one length.
std::string block_id(std::string_view upload, std::size_t number) {
  return to_base64(fmt::format("{}{:05}", upload, number));
}

}  // namespace

std::string AzureBlocks::begin(const std::string& /*key*/) { return random_id(); }

// The receipt is the block's id, or empty for an empty file, since no block may be empty.
std::string AzureBlocks::send_part(const std::string& key, const std::string& id,
                                   std::size_t number, Bytes bytes) {
  if (bytes.empty()) return "";
  std::string block = block_id(id, number);
  const StoreReply reply = client_.send({.action = "upload",
                                         .method = "PUT",
                                         .key = key,
                                         .query = {{"blockid", block}, {"comp", "block"}},
                                         .body = bytes});
  if (reply.code.starts_with("BlobImmutable") || reply.is({"BlobArchived"})) {
    throw BlobSealed{reply.refusal.what(), reply.refusal.fix()};
  }
  if (!reply.ok()) throw Error{reply.refusal};
  return block;
}

std::string AzureBlocks::ticket_of(const std::string& id,
                                   std::span<const std::string> receipts) const {
  return fmt::format("{} {}", id, std::ssize(receipts) - std::ranges::count(receipts, ""));
}

Uploads::Completion AzureBlocks::complete(const std::string& key, const std::string& ticket) {
  const auto [id, count_text] = cut(ticket, ' ');
  const std::optional<std::size_t> count = parse_number<std::size_t>(count_text.value_or(""));
  if (!count || *count > most_blocks) {
    throw Error{fmt::format("the feed's record of {} cannot be read", client_.place_of(key)),
                Fix{"restore the store from a backup"}};
  }
  std::string xml = R"(<?xml version="1.0" encoding="utf-8"?><BlockList>)";
  for (std::size_t i = 0; i < *count; ++i) {
    xml += fmt::format("<Uncommitted>{}</Uncommitted>", block_id(id, i));
  }
  xml += "</BlockList>";
  StoreRequest request{.action = "publish", .method = "PUT", .key = key, .body = xml};
  request.query = {{"comp", "blocklist"}};
  request.headers = client_.new_blob_headers(key);
  request.headers["content-type"] = "application/xml";
  request.headers["if-none-match"] = "*";
  Completion done{client_.send(request)};
  done.is_spent =
      done.reply.http.status == 412 || done.reply.is({"BlobAlreadyExists", "InvalidBlockList"});
  return done;
}

HttpHeaders AzureBlocks::object_headers(const std::string& key) const {
  HttpHeaders headers = client_.new_blob_headers(key);
  headers["x-ms-blob-type"] = "BlockBlob";
  return headers;
}

}  // namespace tailrace
