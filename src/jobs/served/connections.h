#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "base/error.h"
#include "feed/sink_type.h"
#include "feed/source.h"
#include "jobs/service.h"

namespace tailrace::served {

inline constexpr std::string_view default_source = "default";
inline constexpr std::string_view external_scheme = "external://";

// The names of sources, sinks and schema registries: those of the server's options, and its
// external connections. Safe from any thread. An invalid name or URI is a UsageError.
class Connections {
 public:
  struct Listed {
    std::string name;
    std::string shown_uri;
    bool is_source = false;
  };

  Connections(JobStore& store, const ServiceOptions& options);

  [[nodiscard]] std::unique_ptr<Source> source(const std::string& name,
                                               const std::stop_token& stop) const;
  // Takes `external://name` too, and so does the plan for a registry. Refuses a folder outside the
  // external I/O directory. An endpoint that may not have AUTH=implicit is refused only when the
  // sink is opened, so that a job can be moved off it.
  [[nodiscard]] SinkAddress sink(std::string_view uri) const;
  // As `sink`, but refuses such an endpoint at once.
  [[nodiscard]] SinkAddress usable_sink(std::string_view uri) const;

  [[nodiscard]] const std::filesystem::path& external_io_dir() const {
    return options_.external_io_dir;
  }

  [[nodiscard]] std::vector<Listed> list() const;
  [[nodiscard]] std::optional<Listed> find(const std::string& name) const;

  // Tries the URI before it is stored.
  void put(const std::string& name, const std::string& uri, const std::stop_token& stop);
  void remove(const std::string& name);
  // Loads what other nodes have stored.
  void reload();

  [[nodiscard]] static bool is_source(std::string_view uri);
  [[nodiscard]] static bool is_registry(std::string_view uri);
  // The jobs whose confluent_schema_registry or dead_letters is `external://name`.
  [[nodiscard]] std::vector<std::uint64_t> jobs_with_option_for(const std::string& name) const;

 private:
  struct Entry {
    Listed listed;
    std::string uri;
    std::shared_ptr<SourceShare> share;
    bool is_configured = false;
  };

  [[nodiscard]] Entry entry_of(const std::string& name, const std::string& uri,
                               bool is_configured) const;
  [[nodiscard]] Entry get(const std::string& name, bool wants_source) const;
  [[nodiscard]] std::unique_ptr<Source> open(const Entry& entry, const std::stop_token& stop) const;
  [[nodiscard]] SinkAddress confined_sink(std::string_view uri) const;
  [[nodiscard]] std::optional<UsageError> refusal_to_sign(const SinkAddress& sink) const;
  [[nodiscard]] OptionList with_registry_url(OptionList options) const;
  void refuse_configured(const std::string& name) const;

  JobStore& store_;
  const ServiceOptions& options_;
  std::mutex store_mutex_;  // Keeps the store and `entries_` in step.
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace tailrace::served
