#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>
#include <set>
#include <sstream>
#include <utility>
#include <vector>

#include "base/buffer.h"
#include "base/error.h"
#include "base/text/text.h"
#include "connectors/storage/file_names.h"
#include "connectors/storage/s3/s3_client.h"

namespace tailrace {
namespace {

using namespace std::chrono_literals;

// The least that S3 allows in any part but the last.
constexpr std::size_t part_bytes = 5 << 20;
// Names the job that wrote an object.
constexpr const char* owner_header = "x-amz-meta-tailrace-job";

pugi::xml_document xml_of(const S3Reply& reply) {
  pugi::xml_document document;
  document.load_buffer(reply.http.body.data(), reply.http.body.size());
  return document;
}

std::string content_type_of(std::string_view key) {
  if (key.ends_with(".gz")) return "application/gzip";
  if (key.ends_with(".zst")) return "application/zstd";
  if (key.ends_with(".csv")) return "text/csv";
  if (key.ends_with(".ndjson")) return "application/x-ndjson";
  return key.ends_with(".RESOLVED") ? "application/json" : "application/octet-stream";
}

// Lists the first thousand unfinished uploads.
S3Request uploads_request(const std::string& prefix) {
  return {.action = "list the uploads in",
          .method = "GET",
          .query = {{"prefix", prefix}, {"uploads", ""}},
          .answer = "ListMultipartUploadsResult"};
}

// The parts of an upload, as a StagedFile's ticket: its id and their ETags, in hex, with spaces
// between them.
struct Parts {
  std::string upload_id;
  std::vector<std::string> etags;

  static Parts parse(std::string_view ticket) {
    std::vector<std::string> words;
    for (const std::string_view word : split(ticket, ' '))
      words.push_back(from_hex(word).value_or(""));
    return {words.front(), {words.begin() + 1, words.end()}};
  }

  [[nodiscard]] std::string ticket() const {
    std::string text = to_hex(upload_id);
    for (const std::string& etag : etags) text += " " + to_hex(etag);
    return text;
  }

  [[nodiscard]] std::string completion_xml() const {
    pugi::xml_document document;
    pugi::xml_node list = document.append_child("CompleteMultipartUpload");
    list.append_attribute("xmlns") = "http://s3.amazonaws.com/doc/2006-03-01/";
    for (std::size_t i = 0; i < etags.size(); ++i) {
      pugi::xml_node part = list.append_child("Part");
      part.append_child("PartNumber").text() = i + 1;
      part.append_child("ETag").text() = etags[i].c_str();
    }
    std::ostringstream text;
    document.save(text, "", pugi::format_raw);
    return text.str();
  }
};

class S3Upload final : public Upload {
 public:
  S3Upload(S3Client& client, std::string key, std::string upload_id)
      : client_{client}, key_{std::move(key)}, parts_{std::move(upload_id)} {
    // At once, as growing by steps leaves freed blocks in the heap. Unused pages cost nothing.
    static_cast<void>(part_.room(part_bytes));
  }

  // Parts are all of one size, as some stores insist.
  void append(Bytes bytes) override {
    while (!bytes.empty()) {
      if (part_.size() == part_bytes) send_part();
      const Bytes piece = bytes.substr(0, part_bytes - part_.size());
      part_.append(piece);
      bytes.remove_prefix(piece.size());
    }
  }

  std::string finish() override {
    send_part();
    return parts_.ticket();
  }

 private:
  void send_part() {
    const S3Request request{.action = "upload",
                            .method = "PUT",
                            .key = key_,
                            .query = {{"partNumber", std::to_string(parts_.etags.size() + 1)},
                                      {"uploadId", parts_.upload_id}},
                            .body = part_.view()};
    S3Reply reply = client_.send(request);
    if (reply.code == "NoSuchUpload") {
      throw TransientError{fmt::format("the upload of {} was removed before it was committed",
                                       client_.place_of(key_)),
                           Fix{"let unfinished uploads live longer than min_checkpoint_frequency"}};
    }
    if (!reply.ok() || !reply.http.headers.contains("etag")) client_.throw_refusal(request, reply);
    parts_.etags.push_back(reply.http.headers["etag"]);
    part_.clear();
  }

  S3Client& client_;
  std::string key_;
  Parts parts_;
  Buffer part_;
};

// A file that needs no staging: one PUT, or a multipart upload once it outgrows a part.
class DirectUpload final : public Upload {
 public:
  DirectUpload(ObjectStore& store, std::string name) : store_{store}, name_{std::move(name)} {}

  void append(Bytes bytes) override {
    if (!parts_ && start_.size() + bytes.size() > part_bytes) {
      parts_ = store_.stage(name_);
      parts_->append(std::exchange(start_, {}).view());
    }
    if (parts_) return parts_->append(bytes);
    start_.append(bytes);
  }

  std::string finish() override {
    if (!parts_) {
      store_.replace(name_, start_.view());
    } else if (store_.publish({name_, parts_->finish()}) != ObjectStore::Outcome::published) {
      throw TransientError{
          fmt::format("the upload of {} was removed before it was whole", store_.place_of(name_))};
    }
    return "";
  }

 private:
  ObjectStore& store_;
  std::string name_;
  Buffer start_;
  std::unique_ptr<Upload> parts_;
};

class S3Store final : public ObjectStore {
 public:
  S3Store(const S3Settings& settings, const std::stop_token& stop) : client_{settings, stop} {}

  // MinIO lists uploads only by their exact key.
  [[nodiscard]] Traits traits() const override {
    return {.needs_names = true, .upload_bytes = part_bytes};
  }

  [[nodiscard]] std::string place_of(const std::string& name) const override {
    return client_.place_of(key_of(name));
  }

  void probe() override {
    client_.set_patience({.retrying = 2s, .silence = 10s});
    // Always this name, so that an upload left by a kill goes with the next probe.
    const std::string key = key_of(".tailrace-probe");
    abort_upload(key, create_upload(key));
    abort_uploads(key);
    client_.set_patience({});
  }

  void list(const std::string& stem, const NameVisitor& visit) override {
    S3Request request{.action = "list",
                      .method = "GET",
                      .query = {{"delimiter", "/"}, {"list-type", "2"}, {"prefix", key_of(stem)}},
                      .answer = "ListBucketResult"};
    for (;;) {
      const pugi::xml_document listing = xml_of(client_.call(request));
      const pugi::xml_node page = listing.document_element();
      for (const pugi::xml_node entry : page.children()) {
        const std::string_view kind = entry.name();
        if (kind != "Contents" && kind != "CommonPrefixes") continue;
        const auto name = name_of(entry.child_value(kind == "Contents" ? "Key" : "Prefix"));
        // A console makes a folder as an empty object, which its own listing shows.
        if (name && name != stem && !visit(*name)) return;
      }
      const std::string next = page.child_value("NextContinuationToken");
      if (next.empty()) return;
      request.query["continuation-token"] = next;
    }
  }

  // Amazon lists the uploads under a prefix, and MinIO only those of a key or of the whole bucket.
  std::vector<Unpublished> list_staged() override {
    std::vector<Unpublished> files;
    for (const std::string& prefix : std::set<std::string>{"", key_of("")}) {
      const S3Request request = uploads_request(prefix);
      const S3Reply reply = client_.send(request);
      if (reply.http.status == 403 && prefix != key_of("")) continue;
      if (!reply.ok()) client_.throw_refusal(request, reply);
      const pugi::xml_document listing = xml_of(reply);
      for (const pugi::xml_node upload : listing.document_element().children("Upload")) {
        const std::string name = name_of(upload.child_value("Key")).value_or("");
        if (std::optional<std::string> topic = topic_in(name)) {
          files.push_back({"the unfinished upload " + place_of(name), std::move(topic)});
        }
      }
    }
    return files;
  }

  void begin_run(std::uint64_t job_id, std::uint64_t) override {
    owner_ = fmt::format("{:016x}", job_id);
  }

  std::unique_ptr<Upload> stage(const std::string& name) override {
    const std::string key = key_of(name);
    return std::make_unique<S3Upload>(client_, key, create_upload(key));
  }

  Outcome publish(const StagedFile& file) override {
    const Parts parts = Parts::parse(file.ticket);
    const std::string xml = parts.completion_xml();
    const S3Request request{
        .action = "publish",
        .method = "POST",
        .key = key_of(file.name),
        .query = {{"uploadId", parts.upload_id}},
        .headers = {{"content-type", "application/xml"}, {"if-none-match", "*"}},
        .body = xml,
        .answer = "CompleteMultipartUploadResult"};
    const S3Reply reply = client_.send(request);
    if (reply.ok()) return Outcome::published;
    // An upload that we completed before gets the same answers as one that has expired.
    const bool name_taken = reply.http.status == 412 || reply.code == "PreconditionFailed";
    if (!name_taken && reply.code != "NoSuchUpload" && reply.code != "InvalidPart") {
      client_.throw_refusal(request, reply);
    }
    const auto owner = owner_of(request.key);
    if (!owner) return Outcome::gone;
    return *owner == owner_ ? Outcome::published : Outcome::taken;
  }

  std::unique_ptr<Upload> create(const std::string& name) override {
    return std::make_unique<DirectUpload>(*this, name);
  }

  std::optional<std::string> read(const std::string& name, std::uint64_t offset,
                                  std::size_t size) override {
    S3Request request{.action = "read", .method = "GET", .key = key_of(name), .reads_object = true};
    if (size != whole_file) {
      // No range is empty.
      request.headers["range"] =
          fmt::format("bytes={}-{}", offset, offset + std::max<std::size_t>(size, 1) - 1);
    } else if (offset > 0) {
      request.headers["range"] = fmt::format("bytes={}-", offset);
    }
    S3Reply reply = client_.send(request);
    if (reply.code == "NoSuchKey") return std::nullopt;
    if (reply.http.status == 416) return "";
    if (!reply.ok()) client_.throw_refusal(request, reply);
    std::string& bytes = reply.http.body;
    if (reply.http.status != 206) bytes.erase(0, offset);  // The server has ignored the range.
    if (bytes.size() > size) bytes.resize(size);
    return std::move(bytes);
  }

  bool put(const std::string& name, Bytes contents) override {
    S3Request request = put_request("publish", name, contents);
    request.headers["if-none-match"] = "*";
    const S3Reply reply = client_.send(request);
    if (reply.ok()) return true;
    if (reply.http.status != 412) client_.throw_refusal(request, reply);
    // The name may have been taken by a try of ours whose answer was lost.
    return reply.http.times_sent > 1 && read(name, 0, whole_file) == contents;
  }

  void replace(const std::string& name, Bytes contents) override {
    client_.call(put_request("write", name, contents));
  }

  void remove(const std::string& name) override {
    const S3Request request{.action = "remove", .method = "DELETE", .key = key_of(name)};
    const S3Reply reply = client_.send(request);
    if (!reply.ok() && reply.code != "NoSuchKey") client_.throw_refusal(request, reply);
  }

  // Amazon finds them by the stem, and MinIO in the whole bucket. Credentials for one table may
  // allow neither.
  void abandon(const std::string& stem) override {
    for (const std::string& prefix : {key_of(stem), std::string{}}) {
      const S3Reply reply = client_.send(uploads_request(prefix));
      if (!reply.ok()) continue;
      const pugi::xml_document listing = xml_of(reply);
      for (const pugi::xml_node upload : listing.document_element().children("Upload")) {
        const std::string key = upload.child_value("Key");
        if (key.starts_with(key_of(stem))) abort_upload(key, upload.child_value("UploadId"));
      }
      if (client_.settings().is_amazon) return;
    }
  }

  void sync() override {}  // S3 answers once a write is durable.

  // A name holds its run's random id, so no other run or job has an upload under it.
  bool discard(std::uint64_t, std::span<const std::string> names) override {
    bool found = false;
    for (const std::string& name : names) found |= abort_uploads(key_of(name));
    return found;
  }

 private:
  [[nodiscard]] std::string key_of(const std::string& name) const {
    return client_.settings().prefix + name;
  }

  // Nothing for a key outside our folder.
  [[nodiscard]] std::optional<std::string> name_of(std::string_view key) const {
    const std::string& prefix = client_.settings().prefix;
    if (!key.starts_with(prefix)) return std::nullopt;
    return std::string{key.substr(prefix.size())};
  }

  [[nodiscard]] HttpHeaders new_object_headers(const std::string& key) const {
    HttpHeaders headers = client_.settings().object_headers;
    headers["content-type"] = content_type_of(key);
    if (!owner_.empty()) headers[owner_header] = owner_;
    return headers;
  }

  [[nodiscard]] S3Request put_request(std::string_view action, const std::string& name,
                                      Bytes contents) const {
    const std::string key = key_of(name);
    return {.action = action,
            .method = "PUT",
            .key = key,
            .headers = new_object_headers(key),
            .body = contents};
  }

  std::string create_upload(const std::string& key) {
    const S3Request request{.action = "write",
                            .method = "POST",
                            .key = key,
                            .query = {{"uploads", ""}},
                            .headers = new_object_headers(key),
                            .answer = "InitiateMultipartUploadResult"};
    const S3Reply reply = client_.call(request);
    std::string id = xml_of(reply).document_element().child_value("UploadId");
    if (id.empty()) client_.throw_refusal(request, reply);
    // A try whose answer was lost may have made an upload too.
    if (reply.http.times_sent > 1) abort_uploads(key, id);
    return id;
  }

  // Returns whether there were any.
  bool abort_uploads(const std::string& key, std::string_view kept_id = {}) {
    const pugi::xml_document listing = xml_of(client_.call(uploads_request(key)));
    bool found = false;
    for (const pugi::xml_node upload : listing.document_element().children("Upload")) {
      const std::string id = upload.child_value("UploadId");
      if (upload.child_value("Key") != key || id == kept_id) continue;
      abort_upload(key, id);
      found = true;
    }
    return found;
  }

  void abort_upload(const std::string& key, const std::string& id) {
    const S3Request request{.action = "abort the upload of",
                            .method = "DELETE",
                            .key = key,
                            .query = {{"uploadId", id}}};
    const S3Reply reply = client_.send(request);
    if (!reply.ok() && reply.code != "NoSuchUpload") client_.throw_refusal(request, reply);
  }

  // Nothing if there is no such object.
  std::optional<std::string> owner_of(const std::string& key) {
    const S3Request request{.action = "look for", .method = "HEAD", .key = key};
    S3Reply reply = client_.send(request);
    if (reply.http.status == 404) return std::nullopt;
    if (reply.http.status == 403) {
      throw Error{fmt::format("cannot tell whether {} was published: HTTP status 403",
                              client_.place_of(key)),
                  Fix{fmt::format("allow s3:GetObject, and s3:ListBucket on the bucket {}: without "
                                  "that, S3 refuses to say that a key is absent",
                                  client_.settings().bucket)}};
    }
    if (!reply.ok()) client_.throw_refusal(request, reply);
    return reply.http.headers[owner_header];
  }

  S3Client client_;
  std::string owner_;
};

}  // namespace

std::unique_ptr<ObjectStore> make_s3_store(const S3Settings& settings,
                                           const std::stop_token& stop) {
  return std::make_unique<S3Store>(settings, stop);
}

}  // namespace tailrace
