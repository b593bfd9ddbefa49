#include <gmock/gmock.h>
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include "base/error.h"
#include "base/net/uri_parameters.h"
#include "connectors/kafka/client/naming.h"
#include "connectors/kafka/sink/address.h"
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

const std::string oidc =
    "kafka://a?tls_enabled=true&sasl_enabled=true&sasl_mechanism=OAUTHBEARER&sasl_client_id=i"
    "&sasl_token_url=https://idp.invalid/token&sasl_client_secret=SHVzaA%3D%3D";
const std::string msk = "?tls_enabled=true&sasl_enabled=true&sasl_mechanism=AWS_MSK_IAM";
const std::string hub = "azure-event-hub://ns.invalid?shared_access_key_name=n&shared_access_key=k";

TEST(KafkaAddress, RefusesALoginThatIsMixedOrMistyped) {
  for (const std::string& uri :
       {oidc + "&sasl_user=u", oidc + "&sasl_aws_region=r", oidc + "&sasl_extensions=a",
        oidc + "&sasl_extensions=auth=x", oidc + "!", oidc + "&checkpoint_topic=a/b",
        oidc + "&checkpoint_topic=__consumer_offsets", "kafka://a" + msk + "&sasl_aws_region=a/b",
        "kafka://a" + msk + "&sasl_aws_region=r&sasl_aws_iam_session_name=s",
        hub + "&tls_enabled=false", hub + "&sasl_user=u", hub + "&api_key=k",
        std::string{"confluent-cloud://a?api_key=k"}}) {
    EXPECT_THROW(std::ignore = parse_sink_address(uri), UsageError) << uri;
  }
}

TEST(KafkaAddress, ShowsNoSecretAndJoinsScopes) {
  const std::string shown = parse_sink_address(oidc + "&sasl_scopes=a&sasl_scopes=b").redacted;
  EXPECT_THAT(shown, testing::HasSubstr("sasl_client_secret=redacted"));
  EXPECT_THAT(shown, testing::HasSubstr("sasl_scopes=a%20b"));
  EXPECT_EQ(parse_sink_address(hub).redacted,
            "azure-event-hub://ns.invalid?shared_access_key=redacted&shared_access_key_name=n");
  EXPECT_EQ(parse_sink_address("confluent-cloud://a?api_key=k&api_secret=Hush").redacted,
            "confluent-cloud://a?api_key=k&api_secret=redacted");
}

TEST(KafkaAddress, EventHubsHasItsPortAndItsLimitsUnderEitherScheme) {
  for (const std::string& uri : {hub, "kafka" + hub.substr(hub.find(':'))}) {
    const Destination destination = parse_address({uri}).destination;
    EXPECT_EQ(destination.settings.config.at("bootstrap.servers"), "ns.invalid:9093");
    EXPECT_EQ(destination.checkpoints.topic, "tailrace_checkpoints");
    const TopicLimits limits{{}, {}, destination.service_bytes, {}};
    EXPECT_FALSE(limits.excess_of({"key", std::string(1'040'000, 'x')}));
    EXPECT_TRUE(limits.excess_of({"key", std::string(1'046'528, 'x')}));
    EXPECT_THROW(std::ignore = plan_feed(parse_sink_address(uri),
                                         {{"kafka_sink_config", R"({"Compression": "LZ4"})"}}),
                 UsageError);
  }
}

TEST(KafkaAddress, AnMskLoginNeedsEachOfItsBrokersListed) {
  const std::string cluster = ".shop.a1.c2.kafka.eu-west-1.amazonaws.com:9098";
  const std::string brokers = parse_sink_address("kafka://B-1" + cluster + ",b-2" + cluster + msk)
                                  .implicit_auth_endpoint.value_or("");
  EXPECT_TRUE(is_listed_endpoint(parse_endpoint_list("kafka://*" + cluster), brokers));
  EXPECT_FALSE(is_listed_endpoint(parse_endpoint_list("kafka://b-1" + cluster), brokers));
  EXPECT_FALSE(is_listed_endpoint(parse_endpoint_list("https://*" + cluster), brokers));
  EXPECT_FALSE(parse_sink_address(oidc).implicit_auth_endpoint);
}

TEST(KafkaAddress, ABrokersNameMayTellItsRegion) {
  EXPECT_EQ(region_of_broker("b-1.kafka.a1.c2.kafka.eu-west-1.amazonaws.com"), "eu-west-1");
  EXPECT_EQ(region_of_broker("boot-x.c1.kafka-serverless.us-east-2.amazonaws.com"), "us-east-2");
  EXPECT_EQ(region_of_broker("kafka.example.com"), std::nullopt);
}

TEST(KafkaOptions, TakesWhatCockroachDbsManualShows) {
  for (const char* config :
       {R"({"Flush": {"MaxMessages": 1, "Frequency": "1s"}, "Version": "0.8.2.0",
            "RequiredAcks": "ONE", "Compression": "GZIP", "CompressionLevel": 3})",
        R"({"Flush": {"Messages": 100, "MaxBytes": 1048576, "Frequency": "5s"}, "ClientID": "c"})",
        R"({"Compression": "GZIP", "CompressionLevel": -2})",
        R"({"Compression": "LZ4", "CompressionLevel": 512})"}) {
    EXPECT_NO_THROW(std::ignore =
                        plan_feed(parse_sink_address("kafka://a"), {{"kafka_sink_config", config}}))
        << config;
  }
}

TEST(KafkaTopicLimits, ARecordsOwnTimeMustBeNearEnough) {
  Config settings{{"message.timestamp.type", "CreateTime"},
                  {"message.timestamp.before.max.ms", "2000"},
                  {"message.timestamp.after.max.ms", "1000"}};
  const WallTime now{std::chrono::seconds{10}};
  const TopicLimits limits{settings, {}, unlimited_bytes, {}};
  EXPECT_FALSE(limits.takes_timestamp(7999, now));
  EXPECT_TRUE(limits.takes_timestamp(8000, now));
  EXPECT_TRUE(limits.takes_timestamp(11'000, now));
  EXPECT_FALSE(limits.takes_timestamp(11'001, now));
  settings["message.timestamp.type"] = "LogAppendTime";
  EXPECT_TRUE(TopicLimits(settings, {}, unlimited_bytes, {}).takes_timestamp(1, now));
}

TEST(KafkaSink, SaysHowToGoOnWhereEventHubsHasNoTransactions) {
  constexpr std::int16_t init_producer_id = 22;
  const Client host{
      RD_KAFKA_PRODUCER, {Config{{"bootstrap.servers", ""}, {"test.mock.num.brokers", "1"}}}, {}};
  rd_kafka_mock_cluster_t* cluster = rd_kafka_handle_mock_cluster(host.handle());
  rd_kafka_mock_push_request_errors(cluster, init_producer_id, 1,
                                    RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED);
  Destination destination = parse_address({hub}).destination;
  destination.settings =
      ClientSettings{Config{{"bootstrap.servers", rd_kafka_mock_cluster_bootstraps(cluster)}}};
  try {
    make_sink(destination, {}, {})->take_over({});
    FAIL() << "it began transactions";
  } catch (const Error& error) {
    EXPECT_THAT(error.fix().text, testing::HasSubstr("Premium and Dedicated"));
    EXPECT_THAT(error.fix().text, testing::HasSubstr("at_least_once"));
  }
}

// So it is with the checkpoints' topic, when a feed's first row comes after a quarter of an hour.
TEST(KafkaProducer, CommitsAPlainRecordToATopicThatItsClientDoesNotKnow) {
  const Destination destination{
      .settings = {Config{{"bootstrap.servers", ""}, {"test.mock.num.brokers", "1"}}}};
  const SinkOptions options;
  Producer producer{destination, options, "job", {}};
  Client& client = producer.client();
  rd_kafka_mock_topic_create(rd_kafka_handle_mock_cluster(client.handle()), "log", 1, 1);
  client.await_step("begin transactions", rd_kafka_init_transactions);
  ASSERT_EQ(rd_kafka_begin_transaction(client.handle()), nullptr);
  producer.send_plain({"log", 0}, "key", "value");
  producer.flush();
  client.await_step("commit", rd_kafka_commit_transaction);
  EXPECT_EQ(span_of(client, {"log", 0}).end, 2);  // With the marker of its commit.
}

}  // namespace
}  // namespace tailrace::kafka
