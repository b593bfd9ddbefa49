"""A cluster with every kind of listener, and topics as a feed's destination."""

import base64
import json
from urllib.parse import quote, urlencode

from confluent_kafka import admin

from harness import PASSWORD, wait_until
from harness.kafka import Kafka
from tail.certificates import Authority

PLAIN_USERS = ("root", "feeder", "mover")


class GuardedKafka(Kafka):
    """Of its users, `feeder` and `mover` may do only what `allow` lets them."""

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
            super_users="User:ANONYMOUS;User:root;User:CN=client",
            **server_properties,
        )
        self.ports = {
            name: self.add_listener(name) for name in ("SSL", "SASL_PLAINTEXT", "SASL_SSL")
        }
        users = " ".join(f'user_{user}="{PASSWORD}"' for user in PLAIN_USERS)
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
