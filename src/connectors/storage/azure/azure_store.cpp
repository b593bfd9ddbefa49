#include "connectors/storage/azure/azure_store.h"

#include <pugixml.hpp>
#include <utility>

#include "connectors/storage/azure/azure_blocks.h"
#include "connectors/storage/file_names.h"
#include "connectors/storage/output_search.h"
#include "connectors/storage/remote/remote_store.h"

namespace tailrace {
namespace {

class AzureStore final : public RemoteStore {
 public:
  AzureStore(const std::shared_ptr<AzureBlobClient>& client, unsigned workers)
      : RemoteStore{client, std::make_shared<AzureBlocks>(*client), workers}, azure_{*client} {}

  [[nodiscard]] Traits traits() const override {
    return {.upload_bytes = Uploads::part_bytes, .is_remote = true};
  }

  // Uncommitted blobs are listed among the others, with no bytes. A data file is never empty.
  std::vector<Unpublished> list_staged() override {
    std::vector<Unpublished> files;
    std::size_t names = 0;
    const auto visit = [&](const pugi::xml_node& blob) {
      const std::string name = azure_.name_of(blob.child_value("Name")).value_or("");
      std::optional<std::string> topic = topic_in(name);
      if (topic && blob.child("Properties").child("Content-Length").text().as_ullong() == 0) {
        files.push_back({"the uncommitted blob " + place_of(name), std::move(topic)});
      }
      return ++names < most_searched_names;
    };
    // Each name starts with a year.
    for (const char* stem : {"19", "2"}) {
      list_entries({{"include", "uncommittedblobs"}, {"prefix", azure_.key_of(stem)}}, visit);
    }
    return files;
  }

  // Blocks can only be left to expire.
  void abandon(const std::string& /*stem*/) override {}
  bool discard(std::uint64_t, std::span<const std::string>) override {
    pool().reset();
    return false;
  }

 private:
  void list_keys(const std::string& prefix, const NameVisitor& visit) override {
    list_entries({{"delimiter", "/"}, {"prefix", prefix}},
                 [&](const pugi::xml_node& entry) { return visit(entry.child_value("Name")); });
  }

  // An entry is a Blob or a BlobPrefix.
  void list_entries(std::map<std::string, std::string> query,
                    const std::function<bool(const pugi::xml_node&)>& visit) {
    // An entry can take 2 KB, and a page must fit in an answer.
    query.insert({{"comp", "list"}, {"maxresults", "1000"}, {"restype", "container"}});
    if (query["prefix"].empty()) query.erase("prefix");
    StoreRequest request{.action = "list", .method = "GET", .answer = "EnumerationResults"};
    request.query = std::move(query);
    for (;;) {
      const pugi::xml_document listing = azure_.call(request).xml();
      const pugi::xml_node page = listing.document_element();
      for (const pugi::xml_node entry : page.child("Blobs").children()) {
        if (!visit(entry)) return;
      }
      const std::string next = page.child_value("NextMarker");
      if (next.empty()) return;
      request.query["marker"] = next;
    }
  }

  void guard_probe(const std::string& /*key*/, const std::function<void()>& write) override {
    try {
      write();
    } catch (const BlobSealed&) {  // NOLINT(bugprone-empty-catch): an earlier probe's file.
    }
  }

  StoreReply send_if_absent(StoreRequest request) override {
    request.headers["if-none-match"] = "*";
    return azure_.send(request);
  }

  AzureBlobClient& azure_;
};

}  // namespace

std::unique_ptr<ObjectStore> make_azure_store(const AzureSettings& settings,
                                              const std::stop_token& stop,
                                              const StoreClient::Transport& transport,
                                              unsigned workers) {
  return std::make_unique<AzureStore>(std::make_shared<AzureBlobClient>(settings, stop, transport),
                                      workers);
}

}  // namespace tailrace
