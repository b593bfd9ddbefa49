#include "sinks/fake_container.h"

#include <gtest/gtest.h>

#include "connectors/storage/azure/azure_store.h"

namespace tailrace {
namespace {

constexpr const char* blob_owner_header = "x-ms-meta-tailracejob";

std::vector<std::string> uncommitted_ids(std::string_view xml) {
  constexpr std::string_view tag = "<Uncommitted>";
  std::vector<std::string> ids;
  for (std::size_t at = xml.find(tag); at != xml.npos; at = xml.find(tag, at)) {
    at += tag.size();
    ids.emplace_back(xml.substr(at, xml.find('<', at) - at));
  }
  return ids;
}

}  // namespace

HttpResponse store_error(int status, const std::string& code) {
  return {.status = status, .body = "<Error><Code>" + code + "</Code></Error>"};
}

std::unique_ptr<Place> azure_place() { return std::make_unique<FakeContainer>(0); }

std::unique_ptr<ObjectStore> FakeContainer::connect() {
  AzureSettings settings;
  settings.account = settings.container = "box";
  settings.endpoint = "http://127.0.0.1:1";
  settings.key = "key";
  return make_azure_store(settings, {}, std::bind_front(&FakeContainer::answer, this), workers_);
}

Files FakeContainer::visible() const {
  const std::scoped_lock lock{mutex_};
  Files files;
  for (const auto& [name, blob] : blobs_) files[name] = blob.contents;
  return files;
}

Files FakeContainer::staged() const {
  const std::scoped_lock lock{mutex_};
  Files files;
  for (const auto& [name, blocks] : blocks_) {
    for (const auto& [id, bytes] : blocks) files[name] += bytes;
  }
  return files;
}

void FakeContainer::add(const std::string& name, const std::string& contents) {
  const std::scoped_lock lock{mutex_};
  blobs_[name] = {contents};
}

void FakeContainer::remove(const std::string& name) {
  const std::scoped_lock lock{mutex_};
  blobs_.erase(name);
}

void FakeContainer::lose_staged() {
  const std::scoped_lock lock{mutex_};
  blocks_.clear();
}

HttpResponse FakeContainer::answer(const HttpRequest& request) {
  Url url = parse_url(request.url, "the request");
  const std::string name = url.path.substr(std::size("/box"));
  const std::string kind = url.take("comp").value_or(request.method);
  if (auto response = intercept ? intercept(kind, name) : std::nullopt) return *response;

  const std::scoped_lock lock{mutex_};
  if (kind == "block") {
    blocks_[name][url.take("blockid").value()] = request.body;
    return {.status = 201};
  }
  if (request.method == "PUT") return write(request, name, kind == "blocklist");
  if (kind == "DELETE") return {.status = blobs_.erase(name) == 1 ? 202 : 404};
  EXPECT_TRUE(kind == "HEAD" || kind == "GET") << kind;
  const auto blob = blobs_.find(name);
  if (blob == blobs_.end()) return store_error(404, "BlobNotFound");
  HttpResponse response{.status = 200, .body = kind == "GET" ? blob->second.contents : ""};
  response.headers[blob_owner_header] = blob->second.owner;
  return response;
}

HttpResponse FakeContainer::write(const HttpRequest& request, const std::string& name,
                                  bool is_block_list) {
  HttpHeaders headers = request.headers;
  if (headers["if-none-match"] == "*" && blobs_.contains(name)) {
    return store_error(409, "BlobAlreadyExists");
  }
  std::string contents{is_block_list ? "" : request.body};
  for (const std::string& id : uncommitted_ids(is_block_list ? request.body : "")) {
    if (!blocks_[name].contains(id)) return store_error(400, "InvalidBlockList");
    contents += blocks_[name][id];
  }
  blocks_.erase(name);
  blobs_[name] = {std::move(contents), headers[blob_owner_header]};
  return {.status = 201};
}

}  // namespace tailrace
