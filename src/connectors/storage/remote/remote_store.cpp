#include "connectors/storage/remote/remote_store.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "connectors/storage/remote/parted_upload.h"

namespace tailrace {
namespace {

using namespace std::chrono_literals;

// No reader that goes by a feed's names, or skips hidden files, sees this.
constexpr std::string_view probe_name = ".tailrace-probe";

bool is_absent(const StoreReply& reply) { return reply.is({"NoSuchKey", "BlobNotFound"}); }

ObjectStore::Outcome complete(StoreClient& client, Uploads& uploads, const std::string& key,
                              const std::string& ticket) {
  using enum ObjectStore::Outcome;
  const auto [reply, is_spent] = uploads.complete(key, ticket);
  if (reply.ok()) return published;
  const bool is_about_bucket = reply.http.status == 404 || reply.http.status / 100 == 3;
  if (!is_spent && (reply.refuses_login || is_about_bucket)) throw Error{reply.refusal};
  // An upload that we completed before gets the same answers as one that has expired.
  if (const std::optional<std::string> owner = client.owner_of(key)) {
    return *owner == client.owner() ? published : taken;
  }
  if (is_spent) return gone;
  throw Unpublishable{reply.refusal.what(), reply.refusal.fix()};
}

}  // namespace

// A file that needs no staging: one request, or an upload once it outgrows a part.
class RemoteStore::NewFile final : public Upload {
 public:
  NewFile(RemoteStore& store, std::string name)
      : store_{store},
        name_{std::move(name)},
        parted_{*store.uploads_, store.pool_, store.client_->key_of(name_)} {}

  void append(Bytes bytes) override { parted_.append(bytes); }
  void finish() override { parted_.has_posted() ? finish_parts() : finish_whole(); }
  [[nodiscard]] std::string ticket() override { return ""; }

 private:
  void finish_whole() {
    const std::shared_ptr<Buffer> contents = parted_.take_rest();
    const StoreRequest request = store_.put_request("write", name_, contents->view());
    store_.post_creation(contents->size(),
                         [client = store_.client_, request, contents] { client->call(request); });
  }

  void finish_parts() {
    parted_.finish();
    store_.post_creation(0, [client = store_.client_, uploads = store_.uploads_,
                             key = store_.client_->key_of(name_), parts = parted_.parts()] {
      if (complete(*client, *uploads, key, parts->ticket()) == Outcome::published) return;
      throw TransientError{
          fmt::format("the upload of {} was removed before it was whole", client->place_of(key))};
    });
  }

  RemoteStore& store_;
  std::string name_;
  PartedUpload parted_;
};

RemoteStore::RemoteStore(std::shared_ptr<StoreClient> client, std::shared_ptr<Uploads> uploads,
                         unsigned workers)
    : client_{std::move(client)}, uploads_{std::move(uploads)}, pool_{workers} {}

std::string RemoteStore::place_of(const std::string& name) const {
  return client_->place_of(client_->key_of(name));
}

// Takes each step that a data file does, since a lock, a key for encryption or a policy may refuse
// only the last. A feed needs no right to delete, so the file may stay. Later probes then find its
// name taken, and write nothing.
void RemoteStore::probe() {
  const std::string key = client_->key_of(probe_name);
  client_->set_patience({.retrying = 2s, .silence = 10s});
  try {
    guard_probe(key, [&] {
      const std::string id = uploads_->begin(key);
      const std::array receipts{uploads_->send_part(key, id, 0, "\n")};
      const auto [reply, is_spent] = uploads_->complete(key, uploads_->ticket_of(id, receipts));
      if (!reply.ok() && !is_spent) throw Error{reply.refusal};
      if (!reply.ok()) return;
      std::ignore = client_->send({.action = "remove", .method = "DELETE", .key = key});
    });
  } catch (...) {
    client_->set_patience({});
    throw;
  }
  client_->set_patience({});
}

void RemoteStore::list(const std::string& stem, const NameVisitor& visit) {
  sync();
  list_keys(client_->key_of(stem), [&](const std::string& key) {
    const std::optional<std::string> name = client_->name_of(key);
    // A console makes a folder as an empty object, which its own listing shows.
    return !name || name == stem || visit(*name);
  });
}

std::unique_ptr<Upload> RemoteStore::create(const std::string& name) {
  return std::make_unique<NewFile>(*this, name);
}

std::optional<std::string> RemoteStore::read(const std::string& name, std::uint64_t offset,
                                             std::size_t size) {
  sync();
  StoreRequest request{
      .action = "read", .method = "GET", .key = client_->key_of(name), .reads_object = true};
  if (size != whole_file) {
    // No range is empty.
    request.headers["range"] =
        fmt::format("bytes={}-{}", offset, offset + std::max<std::size_t>(size, 1) - 1);
  } else if (offset > 0) {
    request.headers["range"] = fmt::format("bytes={}-", offset);
  }
  StoreReply reply = client_->send(request);
  if (is_absent(reply)) return std::nullopt;
  if (reply.http.status == 416) return "";
  if (!reply.ok()) throw Error{reply.refusal};
  std::string& bytes = reply.http.body;
  if (reply.http.status != 206) bytes.erase(0, offset);  // The server has ignored the range.
  if (bytes.size() > size) bytes.resize(size);
  return std::move(bytes);
}

bool RemoteStore::put(const std::string& name, Bytes contents) {
  sync();
  const StoreReply reply = send_if_absent(put_request("publish", name, contents));
  if (reply.ok()) return true;
  const bool is_taken =
      reply.http.status == 412 || reply.is({"BlobAlreadyExists", "BlobImmutableDueToPolicy"});
  if (!is_taken) throw Error{reply.refusal};
  // The name may have been taken by a try of ours whose answer was lost.
  return reply.http.times_sent > 1 && read(name, 0, whole_file) == contents;
}

void RemoteStore::replace(const std::string& name, Bytes contents) {
  sync();
  client_->call(put_request("write", name, contents));
}

void RemoteStore::remove(const std::string& name) {
  sync();
  const StoreReply reply =
      client_->send({.action = "remove", .method = "DELETE", .key = client_->key_of(name)});
  if (!reply.ok() && !is_absent(reply)) throw Error{reply.refusal};
}

void RemoteStore::begin_run(std::uint64_t job_id, std::uint64_t /*epoch*/) {
  client_->set_owner(job_id);
}

std::unique_ptr<Upload> RemoteStore::stage(const std::string& name) {
  return std::make_unique<PartedUpload>(*uploads_, pool_, client_->key_of(name));
}

ObjectStore::Outcome RemoteStore::publish(const StagedFile& file) {
  return complete(*client_, *uploads_, client_->key_of(file.name), file.ticket);
}

void RemoteStore::sync() {
  if (uncreated_ > 0) pool_.wait([this] { return uncreated_ == 0; });
}

StoreRequest RemoteStore::put_request(std::string_view action, const std::string& name,
                                      Bytes contents) const {
  const std::string key = client_->key_of(name);
  return {.action = action,
          .method = "PUT",
          .key = key,
          .headers = uploads_->object_headers(key),
          .body = contents};
}

void RemoteStore::post_creation(std::size_t held_bytes, std::function<void()> task) {
  ++uncreated_;
  pool_.post(held_bytes, [this, task = std::move(task)] {
    task();
    pool_.update([this] { --uncreated_; });
  });
}

}  // namespace tailrace
