#include <gmock/gmock.h>
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include "base/error.h"
#include "connectors/kafka/client/naming.h"
#include "connectors/kafka/sink/producer.h"
#include "feed/sink_type.h"

namespace tailrace::kafka {
namespace {

TEST(KafkaNaming, EscapesTopicsAsCockroachDbDoes) {
  EXPECT_EQ(escape_topic("shop.Dogs_2-b"), "shop.Dogs_2-b");
  EXPECT_EQ(escape_topic("a b"), "a_u0020_b");
  EXPECT_EQ(escape_topic("\u2603\U0001F600"), "_u2603__u0001f600_");
  EXPECT_EQ(escape_topic(".."), "_u002e__u002e_");
  EXPECT_EQ(escape_topic("a_u2f_"), "a_u005f__u0075__u0032__u0066__u005f_");
  EXPECT_EQ(escape_topic("a_u2_ub"), "a_u2_ub");
  EXPECT_EQ(escape_topic(std::string(300, 'x')), std::string(249, 'x'));
}

TEST(KafkaNaming, Fnv1aTakesTheRemainderOfASignedHash) {
  EXPECT_EQ(partition_of("[1]", PartitionAlgorithm::fnv1a, 12), 4);
  EXPECT_EQ(partition_of("[2]", PartitionAlgorithm::fnv1a, 12), 7);
  EXPECT_EQ(partition_of(R"(["rome", 7])", PartitionAlgorithm::fnv1a, 12), 3);
}

TEST(KafkaNaming, Murmur2IsJavas) {
  EXPECT_EQ(partition_of(R"({"id":1})", PartitionAlgorithm::murmur2, 25), 16);
  EXPECT_EQ(partition_of(R"(["shop-cdc",{"server":"shop"}])", PartitionAlgorithm::murmur2, 25), 20);
}

TEST(KafkaAddress, CredentialsAndTheOrderOfBrokersAreNoPartOfItsIdentity) {
  const SinkAddress address = parse_sink_address(
      "kafka://B:9093,a?topic_prefix=p&sasl_enabled=true&sasl_user=u&sasl_password=Hush");
  EXPECT_EQ(address.identity, parse_sink_address("kafka://a:9092,b:9093?topic_prefix=p").identity);
  EXPECT_NE(address.identity, parse_sink_address("kafka://a:9092,b:9093?topic_name=p").identity);
  EXPECT_THAT(address.redacted, testing::HasSubstr("sasl_password=redacted"));
}

TEST(KafkaAddress, RefusesWhatWouldBeIgnored) {
  for (const char* uri :
       {"kafka://", "kafka://u:p@a", "kafka://a/dogs", "kafka://a?topic=dogs",
        "kafka://a?sasl_user=u", "kafka://a?ca_cert=x", "kafka://a?sasl_enabled=true&sasl_user=u",
        "kafka://a?sasl_enabled=true&sasl_user=u&sasl_password=p&sasl_mechanism=OAUTHBEARER"}) {
    EXPECT_THROW(std::ignore = parse_sink_address(uri), UsageError) << uri;
  }
}

// So it is with the checkpoints' topic, when a feed's first row comes after a quarter of an hour.
TEST(KafkaProducer, CommitsAPlainRecordToATopicThatItsClientDoesNotKnow) {
  const Destination destination{
      .settings = {{"bootstrap.servers", ""}, {"test.mock.num.brokers", "1"}}};
  const SinkOptions options;
  Producer producer{destination, options, "job", {}};
  Client& client = producer.client();
  rd_kafka_mock_topic_create(rd_kafka_handle_mock_cluster(client.handle()), "log", 1, 1);
  client.await_step("begin transactions", rd_kafka_init_transactions);
  ASSERT_EQ(rd_kafka_begin_transaction(client.handle()), nullptr);
  producer.send_plain({"log", 0}, "key", "value");
  producer.flush();
  client.await_step("commit", rd_kafka_commit_transaction);
  EXPECT_EQ(span_of(client, {"log", 0}).end, 1);
}

}  // namespace
}  // namespace tailrace::kafka
