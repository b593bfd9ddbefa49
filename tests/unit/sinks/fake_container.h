#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/net/http_client.h"
#include "base/net/url.h"
#include "sinks/places.h"

namespace tailrace {

// An Azure container in memory, as far as a commit uses one. Unlike in Azure, `add` keeps the
// blocks of that name. Safe from any thread.
class FakeContainer final : public Place {
 public:
  explicit FakeContainer(unsigned workers) : workers_{workers} {}

  [[nodiscard]] std::unique_ptr<ObjectStore> connect() override;
  [[nodiscard]] Files visible() const override;
  [[nodiscard]] Files staged() const override;
  void add(const std::string& name, const std::string& contents) override;
  void remove(const std::string& name) override;
  void lose_staged() override;
  [[nodiscard]] bool can_discard() const override { return false; }

  // Comes before each request, on its thread. `kind` is its parameter `comp`, or else its method.
  // It may block, and it may answer in the container's place.
  std::function<std::optional<HttpResponse>(const std::string& kind, const std::string& name)>
      intercept;

 private:
  struct Blob {
    std::string contents;
    std::string owner;
  };

  HttpResponse answer(const HttpRequest& request);
  HttpResponse write(const HttpRequest& request, const std::string& name, bool is_block_list);

  unsigned workers_;
  mutable std::mutex mutex_;
  std::map<std::string, Blob> blobs_;
  std::map<std::string, std::map<std::string, std::string>> blocks_;  // By name and id.
};

[[nodiscard]] HttpResponse store_error(int status, const std::string& code);

}  // namespace tailrace
