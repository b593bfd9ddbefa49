#include "connectors/storage/s3/s3_store.h"

#include <atomic>
#include <future>
#include <pugixml.hpp>
#include <set>
#include <utility>
#include <vector>

#include "connectors/storage/file_names.h"
#include "connectors/storage/remote/remote_store.h"
#include "connectors/storage/s3/s3_uploads.h"

namespace tailrace {
namespace {

class S3Store final : public RemoteStore {
 public:
  S3Store(const std::shared_ptr<S3Client>& client, const std::shared_ptr<S3Uploads>& uploads,
          unsigned workers)
      : RemoteStore{client, uploads, workers}, s3_{*client}, multipart_{*uploads} {}

  // MinIO lists uploads only by their exact key.
  [[nodiscard]] Traits traits() const override {
    return {.needs_names = true, .upload_bytes = Uploads::part_bytes, .is_remote = true};
  }

  // Amazon lists the uploads under a prefix, and MinIO only those of a key or of the whole bucket.
  std::vector<Unpublished> list_staged() override {
    std::vector<Unpublished> files;
    for (const std::string& prefix : std::set<std::string>{"", s3_.key_of("")}) {
      const StoreReply reply = s3_.send(S3Uploads::listing(prefix));
      if (reply.http.status == 403 && prefix != s3_.key_of("")) continue;
      if (!reply.ok()) throw Error{reply.refusal};
      const pugi::xml_document listing = reply.xml();
      for (const pugi::xml_node upload : listing.document_element().children("Upload")) {
        const std::string name = s3_.name_of(upload.child_value("Key")).value_or("");
        if (std::optional<std::string> topic = topic_in(name)) {
          files.push_back({"the unfinished upload " + place_of(name), std::move(topic)});
        }
      }
    }
    return files;
  }

  // Amazon finds them by the stem, and MinIO in the whole bucket. Credentials for one table may
  // allow neither.
  void abandon(const std::string& stem) override {
    sync();
    for (const std::string& prefix : {s3_.key_of(stem), std::string{}}) {
      const StoreReply reply = s3_.send(S3Uploads::listing(prefix));
      if (!reply.ok()) continue;
      const pugi::xml_document listing = reply.xml();
      for (const pugi::xml_node upload : listing.document_element().children("Upload")) {
        const std::string key = upload.child_value("Key");
        if (key.starts_with(s3_.key_of(stem)))
          multipart_.abort(key, upload.child_value("UploadId"));
      }
      if (s3_.settings().is_amazon) return;
    }
  }

  // A name holds its run's random id, so no other run or job has an upload under it.
  bool discard(std::uint64_t, std::span<const std::string> names) override {
    pool().reset();
    const auto found = std::make_shared<std::atomic<bool>>(false);
    for (const std::string& name : names) {
      pool().post(0, [uploads = &multipart_, key = s3_.key_of(name), found] {
        if (uploads->abort_all(key)) *found = true;
      });
    }
    pool().wait_for_all();
    return *found;
  }

 private:
  void list_keys(const std::string& prefix, const NameVisitor& visit) override {
    StoreRequest request{.action = "list",
                         .method = "GET",
                         .query = {{"delimiter", "/"}, {"list-type", "2"}, {"prefix", prefix}},
                         .answer = "ListBucketResult"};
    for (;;) {
      const pugi::xml_document listing = s3_.call(request).xml();
      const pugi::xml_node page = listing.document_element();
      for (const pugi::xml_node entry : page.children()) {
        const std::string_view kind = entry.name();
        if (kind != "Contents" && kind != "CommonPrefixes") continue;
        if (!visit(entry.child_value(kind == "Contents" ? "Key" : "Prefix"))) return;
      }
      const std::string next = page.child_value("NextContinuationToken");
      if (next.empty()) return;
      request.query["continuation-token"] = next;
    }
  }

  // The right to abort is tried on a second upload. The last step also takes what a killed probe
  // has left.
  void guard_probe(const std::string& key, const std::function<void()>& write) override {
    std::future<void> aborted =
        std::async(std::launch::async, [&] { multipart_.abort(key, multipart_.begin(key)); });
    try {
      write();
    } catch (const UploadRemoved&) {  // NOLINT(bugprone-empty-catch): by another's probe.
    } catch (const TransientError&) {
      throw;
    } catch (const Error&) {
      aborted.get();
      multipart_.abort_all(key);
      throw;
    }
    aborted.get();
    multipart_.abort_all(key);
  }

  // A job puts only markers, whose names say all that they hold. A table's commit needs the
  // condition itself.
  StoreReply send_if_absent(StoreRequest request) override {
    if (!s3_.owner().empty()) return multipart_.send_for_own_name(std::move(request));
    request.headers["if-none-match"] = "*";
    StoreReply reply = s3_.send(request);
    if (reply.http.status == 501 || reply.is({"NotImplemented"})) {
      throw Error{reply.refusal.what(),
                  Fix{"tables in a bucket need a store that takes If-None-Match; with this one, "
                      "use a REST catalog"}};
    }
    return reply;
  }

  S3Client& s3_;
  S3Uploads& multipart_;
};

}  // namespace

std::unique_ptr<ObjectStore> make_s3_store(const S3Settings& settings,
                                           const std::stop_token& stop) {
  const auto client = std::make_shared<S3Client>(settings, stop);
  // Lent keys are renewed through their lender's client, which is for one thread.
  const unsigned workers = settings.renew_keys ? 0 : TransferPool::usual_workers;
  return std::make_unique<S3Store>(client, std::make_shared<S3Uploads>(*client), workers);
}

}  // namespace tailrace
