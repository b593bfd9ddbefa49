#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "connectors/storage/object_store.h"
#include "connectors/storage/remote/store_client.h"
#include "connectors/storage/remote/transfer_pool.h"
#include "connectors/storage/remote/uploads.h"

namespace tailrace {

// What the stores behind HTTP share. Files are staged and created in the background.
class RemoteStore : public ObjectStore {
 public:
  // `uploads` may use `client`.
  RemoteStore(std::shared_ptr<StoreClient> client, std::shared_ptr<Uploads> uploads,
              unsigned workers);

  [[nodiscard]] std::string place_of(const std::string& name) const final;
  void probe() final;
  void list(const std::string& stem, const NameVisitor& visit) final;

  [[nodiscard]] std::unique_ptr<Upload> create(const std::string& name) final;
  [[nodiscard]] std::optional<std::string> read(const std::string& name, std::uint64_t offset,
                                                std::size_t size) final;
  bool put(const std::string& name, Bytes contents) final;
  void replace(const std::string& name, Bytes contents) final;
  void remove(const std::string& name) final;

  void begin_run(std::uint64_t job_id, std::uint64_t epoch) final;
  [[nodiscard]] std::unique_ptr<Upload> stage(const std::string& name) final;
  [[nodiscard]] Outcome publish(const StagedFile& file) final;
  // A store answers once a write is durable, so this only waits for the files being created.
  void sync() final;

 protected:
  [[nodiscard]] TransferPool& pool() { return pool_; }

 private:
  class NewFile;

  // As `list`, with whole keys.
  virtual void list_keys(const std::string& prefix, const NameVisitor& visit) = 0;
  // Calls `write`, and deals with what an earlier probe, or one at the same time, does to it.
  virtual void guard_probe(const std::string& key, const std::function<void()>& write) = 0;
  // Sends a request that is to write only if there is no such object.
  [[nodiscard]] virtual StoreReply send_if_absent(StoreRequest request) = 0;

  [[nodiscard]] StoreRequest put_request(std::string_view action, const std::string& name,
                                         Bytes contents) const;
  void post_creation(std::size_t held_bytes, std::function<void()> task);

  std::shared_ptr<StoreClient> client_;
  std::shared_ptr<Uploads> uploads_;
  std::atomic<std::size_t> uncreated_ = 0;
  TransferPool pool_;  // Last, as its tasks use the rest. They use nothing of a subclass.
};

}  // namespace tailrace
