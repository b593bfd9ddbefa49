#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "server/streams/stream_request.h"

// Clients that ask for the same bytes, and keep up, share a stream: one thread decodes and encodes
// for them all, and writes to each without waiting. A client whose socket is full is left behind at
// an exact position, goes on by itself, and joins again once it has caught up.
namespace tailrace {

class SharedStream;

// The clients whose requests give the same bytes. Safe from any thread.
class SharingGroup {
 public:
  // For a client that has been sent all up to its follower's position. Returns at once if there is
  // no stream to join there. Otherwise it returns when the client is left behind, with the follower
  // moved to where it left. Throws Stopped, or what has ended the stream.
  void subscribe(http::Exchange& exchange, Follower& follower, const StreamRequest& request,
                 const StreamSources& sources);

 private:
  std::mutex mutex_;
  std::weak_ptr<SharedStream> shared_;
};

class SharingGroups {
 public:
  // Each client holds its group for as long as it stays.
  [[nodiscard]] std::shared_ptr<SharingGroup> of(const StreamRequest& request);

 private:
  std::mutex mutex_;
  std::map<std::string, std::weak_ptr<SharingGroup>> groups_;
};

}  // namespace tailrace
