#include "connectors/storage/file_batch.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/crash_point.h"

namespace tailrace {

FileBatch::FileBatch(ObjectStore& store, FileNames& names, StorageSettings settings,
                     FileEncoding encoding, Announce announce)
    : store_{store},
      names_{names},
      settings_{std::move(settings)},
      block_bytes_{encoding.block_bytes},
      announce_{std::move(announce)},
      bytes_per_upload_{store.traits().upload_bytes + encoding.memory_bytes} {}

void FileBatch::write(const Message& message) {
  const bool same_file = last_written_ != nullptr && last_written_->topic == message.topic &&
                         last_written_->schema_version == message.schema_version &&
                         (!last_written_->layout || last_written_->layout == *message.layout);
  if (!same_file) last_written_ = &file_for(message);
  OpenFile& file = *last_written_;
  gather(file.lines, file.layout, message);

  const std::size_t size = file.lines.size();
  if (size > file.held_bytes) held_bytes_ += size - std::exchange(file.held_bytes, size);
  if (size >= file.due_bytes) pass_on(file);
  if (held_bytes_ > settings_.line_memory_bytes) free_memory();
}

std::vector<StagedFile> FileBatch::finish() {
  const std::vector<OpenFile*> files = open_files();
  announce(files);
  for (OpenFile* file : files) close(*file);
  std::vector<StagedFile> staged;
  staged.reserve(closed_.size());
  for (const auto& [name, upload] : closed_) {
    staged.push_back({name, upload->ticket()});
    crash_point("file-staged");
  }
  closed_.clear();
  closed_bytes_ = 0;
  return staged;
}

FileBatch::OpenFile& FileBatch::file_for(const Message& message) {
  if (const auto found = open_.find(message.topic); found != open_.end()) {
    OpenFile& file = found->second;
    if (file.schema_version == message.schema_version && can_hold(file.layout, message)) {
      // A new encoder's layout may be equal, which is slower to tell.
      if (file.layout && message.is_row) file.layout = *message.layout;
      return file;
    }
    close(file);
  }
  OpenFile& file = open_[std::string{message.topic}];
  file.topic = message.topic;
  file.schema_version = message.schema_version;
  if (message.layout != nullptr) file.layout = *message.layout;
  file.name = names_.next_data_name(message.topic, message.schema_version);
  file.due_bytes = next_due_bytes(file);
  file.lines.append(message.header_line);
  return file;
}

bool FileBatch::can_stage(const OpenFile& file) const {
  return file.upload || (uploads_ + 1) * bytes_per_upload_ <= settings_.staging_memory_bytes;
}

// After another block, or sooner if the file could be over its size by then.
std::size_t FileBatch::next_due_bytes(const OpenFile& file) const {
  std::uint64_t room = settings_.file_bytes + 1 - file.staged_bytes;
  // Ever smaller steps towards the limit would compress badly.
  if (settings_.compression != Compression::none || file.layout)
    room = std::max(room, settings_.file_bytes / 8);
  return std::min<std::uint64_t>(file.lines.size() + block_bytes_, room);
}

void FileBatch::pass_on(OpenFile& file) {
  if (can_stage(file)) stage_lines(file, false);
  if (file.staged_bytes + file.lines.size() > settings_.file_bytes) {
    close(file);
  } else {
    file.due_bytes = next_due_bytes(file);
  }
}

// Frees a quarter of the bound at a time, so that sorting and announcing stay rare.
void FileBatch::free_memory() {
  std::vector<OpenFile*> files = open_files();
  std::ranges::stable_sort(files, std::greater{}, &OpenFile::held_bytes);
  std::size_t count = 0;
  for (std::size_t kept = held_bytes_; kept > settings_.line_memory_bytes / 4 * 3; ++count) {
    kept -= files[count]->held_bytes;
  }
  files.resize(count);
  announce(files);
  for (OpenFile* file : files) {
    if (!can_stage(*file)) {
      close(*file);
      continue;
    }
    stage_lines(*file, false);
    file->lines = {};
    held_bytes_ -= std::exchange(file->held_bytes, 0);
    pass_on(*file);
  }
}

void FileBatch::announce(std::span<OpenFile* const> files) {
  std::vector<std::string> names;
  for (OpenFile* file : files) {
    if (!std::exchange(file->announced, true)) names.push_back(file->name);
  }
  if (!names.empty()) announce_(names);
}

void FileBatch::stage_lines(OpenFile& file, bool last) {
  if (file.lines.empty() && !last) return;
  if (!file.upload) {
    announce(std::array{&file});
    file.upload = store_.stage(file.name);
    file.encoder = make_file_encoder(file.layout, settings_.compression, [&file](Bytes output) {
      file.upload->append(output);
      file.staged_bytes += output.size();
    });
    ++uploads_;
  }
  file.encoder->encode(file.lines.view(), last);
  file.lines.clear();
}

void FileBatch::close(OpenFile& file) {
  stage_lines(file, true);
  file.upload->finish();
  file.encoder.reset();
  closed_bytes_ += file.staged_bytes;
  closed_.emplace(file.name, std::move(file.upload));
  --uploads_;
  held_bytes_ -= file.held_bytes;
  last_written_ = nullptr;
  open_.erase(open_.find(file.topic));
}

std::vector<FileBatch::OpenFile*> FileBatch::open_files() {
  std::vector<OpenFile*> files;
  files.reserve(open_.size());
  for (auto& [topic, file] : open_) files.push_back(&file);
  return files;
}

}  // namespace tailrace
