#include "server/cdc/cdc_client.h"

namespace tailrace::cdc {
namespace {

constexpr Duration listen_period = std::chrono::milliseconds{250};

}  // namespace

using records::Dialect;

CdcClient::CdcClient(net::Channel& channel, Dialect dialect, unsigned first_version,
                     std::function<void()> listen, std::function<void()> after_first_schema)
    : channel_{channel},
      dialect_{dialect},
      first_version_{first_version},
      listen_{std::move(listen)},
      after_first_schema_{std::move(after_first_schema)},
      schema_lines_{dialect} {}

void CdcClient::write(const Change& row, const TransactionInfo& transaction, Follower&) {
  const records::Head head{row, transaction};
  use(row.schema, head.is_wide());
  Buffer& out = avro_ ? block_ : held_;
  const std::size_t start = out.size();
  try {
    if (avro_) {
      avro_->append(out, head, row.keyed_row());
      ++block_count_;
    } else if (json_) {
      json_->append(out, head, row.keyed_row());
      out.append('\n');
    }
  } catch (...) {
    out.truncate(start);
    throw;
  }
}

void CdcClient::use(const SchemaPtr& schema, bool is_wide) {
  if (const auto line = schema_lines_.before(schema, is_wide, schema->name.table, first_version_)) {
    end_block();
    dialect_ == Dialect::avro ? records::append_avro_header(held_, *line)
                              : held_.append(*line + "\n");
  }
  if (!schema_ && after_first_schema_) {
    send_held({});
    after_first_schema_();
  }
  if (schema == schema_) return;
  schema_ = schema;
  if (dialect_ == Dialect::avro) {
    avro_.emplace(schema);
  } else {
    json_.emplace(schema, dialect_, "");
  }
}

void CdcClient::end_block() {
  if (block_count_ == 0) return;
  records::append_avro_block(held_, std::exchange(block_count_, 0), block_.view());
  block_.clear();
}

void CdcClient::send_held(const net::OnStall& on_stall) {
  end_block();
  channel_.write(held_.view(), on_stall);
  held_.clear();
}

// Blank lines break published clients, so nothing is sent to keep the connection alive.
Deadline CdcClient::tick(Follower&) {
  if (const Deadline now = Steady::now(); now >= next_listen_) {
    listen_();
    next_listen_ = now + listen_period;
  }
  return next_listen_;
}

}  // namespace tailrace::cdc
