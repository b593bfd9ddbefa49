#include "connectors/storage/remote/parted_upload.h"

#include <utility>

namespace tailrace {
namespace {

// A part that outgrows this gets all its room at once, as growing by steps leaves freed blocks in
// the heap. Unused pages cost nothing.
constexpr std::size_t small_part_bytes = 128 << 10;

}  // namespace

std::string PartedUpload::Parts::ticket() {
  pool_.wait([this] { return unsent_ == 0; });
  return uploads_.ticket_of(id(), receipts_);
}

void PartedUpload::Parts::send(std::size_t number, Bytes bytes) {
  std::string receipt = uploads_.send_part(key_, id(), number, bytes);
  pool_.update([&] {
    receipts_[number] = std::move(receipt);
    --unsent_;
  });
}

// Whichever part comes first begins the upload.
std::string PartedUpload::Parts::id() {
  const std::scoped_lock lock{beginning_};
  if (!id_) id_ = uploads_.begin(key_);
  return *id_;
}

PartedUpload::PartedUpload(Uploads& uploads, TransferPool& pool, std::string key)
    : parts_{std::make_shared<Parts>(uploads, pool, std::move(key))} {}

// Parts are all of one size, as some stores insist.
void PartedUpload::append(Bytes bytes) {
  while (!bytes.empty()) {
    if (part_.size() == Uploads::part_bytes) post_part();
    const std::size_t room = Uploads::part_bytes - part_.size();
    const Bytes piece = bytes.substr(0, room);
    if (part_.size() + piece.size() > small_part_bytes) std::ignore = part_.room(room);
    part_.append(piece);
    bytes.remove_prefix(piece.size());
  }
}

void PartedUpload::finish() { post_part(); }

std::shared_ptr<Buffer> PartedUpload::take_rest() {
  return std::make_shared<Buffer>(std::move(part_));
}

void PartedUpload::post_part() {
  TransferPool& pool = parts_->pool_;
  pool.update([this] {
    parts_->receipts_.emplace_back();
    ++parts_->unsent_;
  });
  const std::shared_ptr<Buffer> part = take_rest();
  pool.post(part->size(),
            [parts = parts_, number = posted_++, part] { parts->send(number, part->view()); });
}

}  // namespace tailrace
