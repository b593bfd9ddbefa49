"""A cluster with every kind of listener, and topics as a feed's destination."""

import base64
import json
from urllib.parse import quote, urlencode

from confluent_kafka import admin

from harness import PASSWORD, wait_until
from harness.kafka import Kafka, plugins_folder
from kafka.distance import DistantBroker
from tail.certificates import Authority

PLAIN_USERS = ("root", "feeder", "mover", "writer")
HUB_PASSWORD = f"Endpoint=sb://127.0.0.1/;SharedAccessKeyName=sender;SharedAccessKey={PASSWORD}="


class GuardedKafka(Kafka):
    """Of its users, `feeder`, `mover` and `writer` may do only what `allow` lets them.

    Kafka 4 also has the policy and the validator of BrokerPlugins.java, the latter on its listener
    CHECKED; and a listener behind the proxy `distance`.
    """

    def __init__(self, folder, release, **server_properties):
        self.authority = Authority(folder, "authority")
        certificate, key = self.authority.issue("broker", host="broker", address="127.0.0.1")
        store = folder / "broker-store.pem"
        store.write_text(key.read_text() + certificate.read_text())
        super().__init__(
            release,
            ssl_keystore_type="PEM",
            ssl_keystore_location=store,
            ssl_truststore_type="PEM",
            ssl_truststore_location=self.authority.path,
            ssl_client_auth="required",
            sasl_enabled_mechanisms="PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            authorizer_class_name="org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            super_users="User:ANONYMOUS;User:root;User:$ConnectionString;User:CN=client",
            **server_properties,
        )
        self.ports = {
            name: self.add_listener(name) for name in ("SSL", "SASL_PLAINTEXT", "SASL_SSL")
        }
        users = " ".join(f'user_{user}="{PASSWORD}"' for user in PLAIN_USERS)
        users += f' user_$ConnectionString="{HUB_PASSWORD}"'
        scram = "scram.ScramLoginModule required;"
        modules = {
            "plain": f"plain.PlainLoginModule required {users};",
            "scram-sha-256": scram,
            "scram-sha-512": scram,
        }
        for listener in ("sasl_plaintext", "sasl_ssl"):
            for mechanism, module in modules.items():
                setting = f"listener.name.{listener}.{mechanism}.sasl.jaas.config"
                self.properties[setting] = f"org.apache.kafka.common.security.{module}"
        self.distance = None
        if release == "kafka-4":
            self._add_managed_ways()

    def _add_managed_ways(self):
        self.class_folder = plugins_folder()
        self.properties["create.topic.policy.class.name"] = "BrokerPlugins$Policy"
        self.take_tokens("SASL_PLAINTEXT", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512")
        self.checker_file = self.folder / "checker"
        self.ports["CHECKED"] = self.add_listener("SASL_SSL", "CHECKED")
        self.take_tokens("CHECKED", options=f'checker="{self.checker_file}"')
        validator = "listener.name.checked.oauthbearer.sasl.server.callback.handler.class"
        self.properties[validator] = "BrokerPlugins$Validator"
        self.distance = DistantBroker(None)
        self.distance.target_port = self.add_listener("PLAINTEXT", "DISTANT", self.distance.port)

    def remove(self):
        if self.distance:
            self.distance.close()
        super().remove()

    def start(self):
        super().start()
        for mechanism in (admin.ScramMechanism.SCRAM_SHA_256, admin.ScramMechanism.SCRAM_SHA_512):
            info = admin.ScramCredentialInfo(mechanism, 4096)
            change = admin.UserScramCredentialUpsertion("root", info, PASSWORD.encode())
            self.admin.alter_user_scram_credentials([change])["root"].result()
        return self

    def allow(self, user, kind, prefix, *operations):
        def binding(make, operation):
            return make(kind, prefix, "PREFIXED", f"User:{user}", "*", operation, "ALLOW")

        made = self.admin.create_acls([binding(admin.AclBinding, each) for each in operations])
        for future in made.values():
            future.result()
        wanted = binding(admin.AclBindingFilter, operations[-1])
        wait_until(lambda: self.admin.describe_acls(wanted).result(), "the ACLs")


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


class Topics:
    """The topics of `cluster` that start with `prefix`."""

    def __init__(self, cluster, prefix):
        self.cluster = cluster
        self.prefix = prefix

    def uri(self, port=None, **parameters):
        query = urlencode({"topic_prefix": self.prefix} | parameters, quote_via=quote)
        return f"kafka://127.0.0.1:{port or self.cluster.port}?{query}"

    def create(self, topic="dogs", partitions=1, **config):
        return self.cluster.create_topic(self.prefix + topic, partitions, **config)

    def names(self):
        ours = (name for name in self.cluster.topics() if name.startswith(self.prefix))
        return sorted(name.removeprefix(self.prefix) for name in ours)

    def records(self, topic="dogs", **config):
        return self.cluster.records(self.prefix + topic, **config)

    def pairs(self, topic="dogs"):
        return [(record.key(), record.value()) for record in self.records(topic)]

    def lines(self, topic="dogs"):
        return [record.value() for record in self.records(topic)]

    def ids(self, topic="dogs", **config):
        return [json.loads(r.key())[0] for r in self.records(topic, **config) if r.key()]


def writer_uri(out, *operations, **parameters):
    """For a user who may do only this with the topics of `out`."""
    kafka = out.cluster
    kafka.allow("writer", "TOPIC", out.prefix, *operations)
    login = {"sasl_enabled": "true", "sasl_user": "writer", "sasl_password": PASSWORD}
    return out.uri(kafka.ports["SASL_PLAINTEXT"], **login, **parameters)
