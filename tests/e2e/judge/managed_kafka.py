"""Kafka as a cloud runs it: no topic comes by itself, and the feed's tokens expire in seconds."""

from urllib.parse import quote, urlencode

from harness.identity import Identity
from harness.kafka import Kafka, ThreeKafkas
from judge import faults
from judge.kafka import KafkaSink
from kafka.tokens import oidc

PARTITIONS = 2
TOKEN_SECONDS = 4


class ManagedKafkaSink(KafkaSink):
    """One broker."""

    def _start_brokers(self, stack):
        self.broker = Kafka(auto_create_topics_enable="false", num_partitions=PARTITIONS)
        self._take_tokens(stack, [self.broker])
        stack.enter_context(self.broker)

    def _take_tokens(self, stack, nodes):
        self.identity = stack.enter_context(Identity(TOKEN_SECONDS))
        self._ports = [node.add_listener("SASL_PLAINTEXT") for node in nodes]
        for node in nodes:
            node.take_tokens("SASL_PLAINTEXT")

    def _make_topics(self):
        return dict.fromkeys(dict(self.keys), PARTITIONS)

    @property
    def uri(self):
        brokers = ",".join(f"127.0.0.1:{port}" for port in self._ports)
        login = oidc(self.identity) | {"tls_enabled": "false"}
        retuned = "&sasl_handshake=true" if self._query else ""
        return f"kafka://{brokers}?{urlencode(login, quote_via=quote)}{retuned}"


class ThreeBrokerSink(ManagedKafkaSink):
    """With MSK's default settings."""

    def _start_brokers(self, stack):
        self.cluster = ThreeKafkas(
            auto_create_topics_enable="false",
            num_partitions=PARTITIONS,
            default_replication_factor=3,
            min_insync_replicas=2,
        )
        self._take_tokens(stack, self.cluster.nodes)
        self.broker = stack.enter_context(self.cluster).nodes[0]


def rolling_restart(trial):
    """The feed must go on while each broker is down, and is killed then too."""
    cluster = trial.sink.cluster
    for node in trial.rng.sample(cluster.nodes, len(cluster.nodes)):
        trial.wait_for_delivery()
        cluster.await_replicas()
        trial.rng.choice([node.stop, node.stop, node.kill])()
        trial.wait_for_delivery()
        faults.kill(trial)
        trial.wait_for_delivery()
        node.start()
    cluster.await_replicas()
