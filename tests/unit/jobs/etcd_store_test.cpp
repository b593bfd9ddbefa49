#include "jobs/etcd/etcd_store.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <random>

#include "base/io/child.h"
#include "base/io/file.h"
#include "jobs/etcd/client.h"
#include "jobs/etcd/layout.h"
#include "jobs/membership.h"
#include "jobs/served/job_record.h"
#include "refusal.h"
#include "store_contract.h"

namespace tailrace {
namespace {

using testing::HasSubstr;

std::uint16_t unused_port() {
  const File probe = File::adopt(::socket(AF_INET, SOCK_STREAM, 0), "a socket");
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  EXPECT_EQ(::bind(probe.descriptor(), generic, size), 0);
  ::getsockname(probe.descriptor(), generic, &size);
  return ntohs(address.sin_port);
}

// One for all the tests, each of which has a prefix of its own.
class RealEtcd {
 public:
  RealEtcd() {
    EXPECT_NE(::mkdtemp(folder_.data()), nullptr);
    process_.emplace(
        fmt::format("exec etcd --data-dir={0}/data --listen-client-urls=http://127.0.0.1:{1} "
                    "--advertise-client-urls=http://127.0.0.1:{1} "
                    "--listen-peer-urls=http://127.0.0.1:{2} >&2",
                    folder_, port_, unused_port()),
        Child::Errors::dropped);
    for (int tries = 1;; ++tries) {
      try {
        std::ignore = open_etcd_store(new_address());
        return;
      } catch (const TransientError&) {
        if (tries == 10) throw Error{"etcd does not start", Fix{"run scripts/setup checks"}};
      }
    }
  }
  ~RealEtcd() {
    process_.reset();
    std::filesystem::remove_all(folder_);
  }

  etcd::Address new_address() {
    return etcd::Address::parse(fmt::format("etcd://127.0.0.1:{}/{}", port_, ++prefixes_));
  }

 private:
  std::string folder_ = testing::TempDir() + "etcd-XXXXXX";
  std::uint16_t port_ = unused_port();
  int prefixes_ = 0;
  std::optional<Child> process_;
};

class EtcdHome : public StoreHome {
 public:
  EtcdHome() {
    static RealEtcd server;
    address = server.new_address();
  }

  std::unique_ptr<JobStore> open() override { return open_etcd_store(address); }

  etcd::Address address;
};

INSTANTIATE_TEST_SUITE_P(Etcd, StoreContract,
                         testing::Values([] { return std::make_unique<EtcdHome>(); }));

class EtcdStore : public testing::Test, protected EtcdHome {
 protected:
  const std::unique_ptr<JobStore> store = open();
  etcd::Client raw{address};
};

TEST_F(EtcdStore, OnlyTheOwnerChangesAJob) {
  const auto first = store->enrol("first");
  const JobDefinition definition{.identity = "a", .served = served::JobRecord{}.bytes()};
  const std::uint64_t id = store->define(definition);
  const auto stale = store->feed_store(id);
  std::ignore = stale->begin_epoch();
  stale->save_checkpoint({"first's"}, "");

  const auto other_store = open();
  const auto second = other_store->enrol("second");
  second->claim({id});
  EXPECT_EQ(second->read_owner(id), first->id());
  raw.run({.erases = {etcd::keys::in(etcd::keys::owners, id)}});  // As the end of its lease does.
  EXPECT_THROW(stale->save_checkpoint({"before any successor"}, ""), TransientError);

  second->claim({id});
  const auto successor = other_store->feed_store(id);
  EXPECT_EQ(successor->begin_epoch().checkpoint.record, "first's");
  EXPECT_THROW(std::ignore = stale->begin_epoch(), TransientError);
  EXPECT_THROW(store->revise(id, definition, {StoredCheckpoint{"stale"}}), TransientError);
  EXPECT_THROW(store->remove(id), TransientError);
  first->release(id, {}, {});
  successor->save_checkpoint({"second's"}, "");
  EXPECT_EQ(store->job(id).checkpoint.record, "second's");
}

TEST_F(EtcdStore, ANodeThatWantsAJobBackStopsWaitingForASuccessor) {
  const auto node = store->enrol("only");
  const std::uint64_t id = store->define({"a"});
  const std::stop_source enough;
  enough.request_stop();
  node->release(id, std::chrono::hours{1}, enough.get_token());
  EXPECT_EQ(node->read_owner(id), 0U);
}

TEST_F(EtcdStore, GoesOnAfterAWriteThatLandedUnseen) {
  const auto feed = store->feed_store(store->define({"a"}));
  const std::uint64_t epoch = feed->begin_epoch().epoch;
  raw.run({.puts = {{etcd::keys::state(feed->job_id(), "head"), fmt::format("{} 99", epoch)}}});
  feed->save_checkpoint({"later"}, "");
  EXPECT_EQ(store->jobs().at(0).checkpoint.record, "later");
}

TEST_F(EtcdStore, TakesALargeCheckpointOnlyIfItCompresses) {
  const auto feed = store->feed_store(store->define({"a"}));
  std::ignore = feed->begin_epoch();
  std::string bytes(5 << 20, 'x');
  feed->save_checkpoint({bytes}, "");
  EXPECT_TRUE(feed->begin_epoch().checkpoint.record == bytes);

  std::mt19937 random{1};
  std::ranges::generate(bytes, [&] { return static_cast<char>(random()); });
  for (const std::size_t size : {1'700'000, 5'000'000}) {
    EXPECT_THAT(refusal<Error>([&] { return feed->save_checkpoint({bytes.substr(0, size)}, ""); }),
                HasSubstr("--max-request-bytes"));
  }
}

TEST_F(EtcdStore, RefusesDamageAndANewerFormat) {
  const std::uint64_t id = store->define({"a"});
  std::string damaged = etcd::pack("binlog.000042:1234");
  damaged.at(damaged.find("1234")) ^= 1;
  raw.run({.puts = {{etcd::keys::state(id, "checkpoint"), damaged}, {etcd::keys::format, "3"}}});
  EXPECT_THAT(refusal<Error>([&] { return store->job(id); }), HasSubstr("is corrupt"));
  EXPECT_THAT(refusal<Error>([&] { return open(); }), HasSubstr("newer tailrace"));
}

TEST(EtcdAddress, HasDefaultsAndShowsNoSecret) {
  EXPECT_EQ(store_name("ETCDS://me:hunter@a,[::1]:9?lease=8s"), "etcds://a:2379,[::1]:9/tailrace");
  expect_refusals(store_name, {{"etcd://me@a", "half a login"},
                               {"etcd://me:hunter@a?lease=1s", "from 2s"},
                               {"etcd://a?hunter=1", "unknown parameter"},
                               {"etcd://a?ssl-ca=ca.pem", "etcds://"},
                               {"etcds://a?ssl-key=key.pem", "give both"},
                               {"etcd:/me:hunter@a", "not etcd's"},
                               {"redis://me:hunter@a", "not etcd's"}});
}

}  // namespace
}  // namespace tailrace
