"""Topics in Avro, as Confluent's deserializer reads them."""

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer

from kafka.clusters import Topics


def avro_reader(registry):
    """A function from a key's or a value's bytes to what they hold."""
    deserializer = AvroDeserializer(SchemaRegistryClient({"url": registry.url}))
    return lambda data: deserializer(data, None)


class AvroTopics(Topics):
    """Their subjects are named after them."""

    def __init__(self, cluster, prefix, registry):
        super().__init__(cluster, prefix)
        self.registry = registry
        self.read = avro_reader(registry)

    def options(self, url=None):
        return [
            "format = avro",
            f"avro_schema_prefix = '{self.prefix}'",
            f"confluent_schema_registry = '{url or self.registry.url}'",
        ]

    def pairs(self, topic="dogs"):
        return [(self.read(key), self.read(value)) for key, value in super().pairs(topic)]

    def values(self, topic="dogs"):
        return [value for _, value in self.pairs(topic)]

    def ids(self, topic="dogs", **config):
        return [self.read(r.key())["id"] for r in self.records(topic, **config) if r.key()]

    def schemas(self, subject="dogs-value"):
        return self.registry.schemas(self.prefix + subject)
