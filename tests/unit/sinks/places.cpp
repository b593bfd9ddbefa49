#include "sinks/places.h"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/io/file.h"
#include "connectors/storage/file_names.h"
#include "connectors/storage/local/local_store.h"

namespace tailrace {
namespace {

namespace fs = std::filesystem;

class LocalPlace final : public Place {
 public:
  std::unique_ptr<ObjectStore> connect() override { return make_local_store(folder_.path); }

  [[nodiscard]] Files visible() const override { return read(false); }
  [[nodiscard]] Files staged() const override { return read(true); }

  void add(const std::string& name, const std::string& contents) override {
    folder_.write(name, contents);
  }
  void remove(const std::string& name) override { fs::remove(folder_.path / name); }
  void lose_staged() override {
    for (const auto& [name, contents] : staged()) remove(name);
  }

 private:
  [[nodiscard]] Files read(bool hidden) const {
    Files files;
    for (const auto& entry : fs::recursive_directory_iterator{folder_.path}) {
      const bool is_hidden = entry.path().filename().string().starts_with('.');
      if (!entry.is_regular_file() || is_hidden != hidden) continue;
      std::ostringstream contents;
      contents << std::ifstream{entry.path()}.rdbuf();
      files[entry.path().string().substr(folder_.path.string().size() + 1)] = contents.str();
    }
    return files;
  }

  ScratchFolder folder_;
};

struct Object {
  std::string contents;
  bool foreign = false;
};

struct Memory {
  Files staged;
  std::map<std::string, Object> published;
};

class MemoryUpload final : public Upload {
 public:
  MemoryUpload(Memory& memory, std::string name) : memory_{memory}, name_{std::move(name)} {}

  void append(Bytes bytes) override { memory_.staged[name_] += bytes; }
  void finish() override {}
  std::string ticket() override { return "ticket for " + name_; }

 private:
  Memory& memory_;
  std::string name_;
};

class MemoryFile final : public Upload {
 public:
  MemoryFile(Memory& memory, std::string name) : memory_{memory}, name_{std::move(name)} {}

  void append(Bytes bytes) override { contents_ += bytes; }
  void finish() override { memory_.published[name_] = {contents_}; }
  std::string ticket() override { return ""; }

 private:
  Memory& memory_;
  std::string name_;
  std::string contents_;
};

class MemoryStore final : public ObjectStore {
 public:
  MemoryStore(Memory& live, Memory& durable) : live_{live}, durable_{durable} {}

  [[nodiscard]] Traits traits() const override {
    return {.needs_names = true, .upload_bytes = 100};
  }
  [[nodiscard]] std::string place_of(const std::string& name) const override { return name; }
  void probe() override {}
  void begin_run(std::uint64_t, std::uint64_t) override {}

  void list(const std::string& stem, const NameVisitor& visit) override {
    std::set<std::string> names;
    for (const auto& [name, object] : live_.published) {
      const std::size_t slash = name.find('/', stem.size());
      if (name.starts_with(stem))
        names.insert(slash == name.npos ? name : name.substr(0, slash + 1));
    }
    std::ignore = std::ranges::all_of(names, visit);
  }

  std::vector<Unpublished> list_staged() override {
    std::vector<Unpublished> files;
    for (const auto& [name, contents] : live_.staged) files.push_back({name, topic_in(name)});
    return files;
  }

  std::unique_ptr<Upload> stage(const std::string& name) override {
    live_.staged[name] = durable_.staged[name] = "";
    return std::make_unique<MemoryUpload>(live_, name);
  }

  Outcome publish(const StagedFile& file) override {
    if (const auto found = live_.published.find(file.name); found != live_.published.end()) {
      return found->second.foreign ? Outcome::taken : Outcome::published;
    }
    const auto staged = live_.staged.extract(file.name);
    if (!staged || file.ticket != "ticket for " + file.name) return Outcome::gone;
    live_.published[file.name] = {staged.mapped()};
    return Outcome::published;
  }

  std::unique_ptr<Upload> create(const std::string& name) override {
    return std::make_unique<MemoryFile>(live_, name);
  }

  std::optional<std::string> read(const std::string& name, std::uint64_t offset,
                                  std::size_t size) override {
    const auto found = live_.published.find(name);
    if (found == live_.published.end()) return std::nullopt;
    const std::string& contents = found->second.contents;
    return contents.substr(std::min(offset, contents.size()), size);
  }

  void replace(const std::string& name, Bytes contents) override {
    live_.published[name] = {std::string{contents}};
  }
  void remove(const std::string& name) override {
    live_.published.erase(name);
    durable_.published.erase(name);
  }
  void abandon(const std::string&) override {}

  bool put(const std::string& name, Bytes contents) override {
    const bool is_new = live_.published.emplace(name, Object{std::string{contents}}).second;
    // A disk may keep a later write and lose an earlier one.
    durable_.published[name] = live_.published[name];
    return is_new;
  }

  void sync() override { durable_ = live_; }

  bool discard(std::uint64_t, std::span<const std::string> names) override {
    std::size_t found = 0;
    for (const std::string& name : names) {
      found += live_.staged.erase(name);
      durable_.staged.erase(name);
    }
    return found != 0;
  }

 private:
  Memory& live_;
  Memory& durable_;
};

class MemoryPlace final : public Place {
 public:
  std::unique_ptr<ObjectStore> connect() override {
    return std::make_unique<MemoryStore>(live_, durable_);
  }

  [[nodiscard]] Files visible() const override {
    Files files;
    for (const auto& [name, object] : live_.published) files[name] = object.contents;
    return files;
  }
  [[nodiscard]] Files staged() const override { return live_.staged; }

  void add(const std::string& name, const std::string& contents) override {
    live_.published[name] = {contents, true};
  }
  void remove(const std::string& name) override { live_.published.erase(name); }
  void lose_staged() override { live_.staged.clear(); }
  void cut_power() override { live_ = durable_; }

 private:
  Memory live_;
  Memory durable_;
};

}  // namespace

std::unique_ptr<Place> local_place() { return std::make_unique<LocalPlace>(); }
std::unique_ptr<Place> memory_place() { return std::make_unique<MemoryPlace>(); }

}  // namespace tailrace
