"""Two clusters, `tailrace mirror` between them, and what MirrorMaker would leave on them."""

import itertools
import time

from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition


def send(cluster, topic, values, *, partition=0, key=None, **more):
    producer = cluster.producer()
    for value in values:
        producer.produce(topic, value, key, partition=partition, **more)
    assert producer.flush(60) == 0


def values_of(cluster, topic):
    return [record.value().decode() for record in cluster.records(topic)]


def numbered(prefix, count):
    return [f"{prefix}.{number}" for number in range(count)]


class Mirror:
    """Its group, alias and topics all start with `name`."""

    def __init__(self, tailrace, source, target, name):
        self._tailrace = tailrace
        self._times = itertools.count(int(time.time() * 1000) - 60_000)
        self.source = source
        self.target = target
        self.name = name
        self.group = name + "mm1"
        self.alias = name + "primary"
        self.offsets_topic = f"mm2-offsets.{self.alias}.internal"
        self.file = tailrace.folder / "mm2.properties"
        self.brokers = {"--source": source.brokers, "--target": target.brokers}

    def run(self, action, *flags, **how):
        names = {"--group": self.group, "--alias": self.alias} | self.brokers
        usual = itertools.chain.from_iterable(names.items())
        return self._tailrace.run("mirror", action, *usual, *flags, **how)

    def rows(self, action, *flags, expect=0):
        return self.run(action, "--format", "json", *flags, expect=expect).messages

    def counts(self, *flags, expect=0):
        """What `verify` says of the only topic, but for its name."""
        (row,) = self.rows("verify", *flags, expect=expect)
        return {name: value for name, value in row.items() if value and name != "topic"}

    def topic(self, *counts, name="a", **config):
        """Makes one on the source, with so many records in each partition."""
        topic = self.source.create_topic(self.name + name, len(counts), **config)
        for partition, count in enumerate(counts):
            self.add(topic, numbered(partition, count), partition)
        return topic

    def add(self, topic, values, partition=0):
        """Each record has a time of its own."""
        producer = self.source.producer()
        for value in values:
            producer.produce(topic, value, partition=partition, timestamp=next(self._times))
        assert producer.flush(60) == 0

    def copy(self, topic, indexes):
        """Sends these of the source's records to the target, as a mirror would."""
        records = self.source.records(topic, isolation_level="read_uncommitted")
        producer = self.target.producer()
        for record in (records[index] for index in indexes):
            producer.produce(topic, record.value(), record.key(), timestamp=record.timestamp()[1])
        assert producer.flush(60) == 0

    def commit(self, topic, *offsets):
        """Sets the group's offset of each partition, unless it is None."""
        wanted = [TopicPartition(topic, p, at) for p, at in enumerate(offsets) if at is not None]
        consumer = self.source.consumer(group_id=self.group)
        consumer.commit(offsets=wanted, asynchronous=False)
        consumer.close()

    def committed(self):
        request = [ConsumerGroupTopicPartitions(self.group)]
        answer = self.source.admin.list_consumer_group_offsets(request)[self.group].result()
        return {(each.topic, each.partition): each.offset for each in answer.topic_partitions}

    def key(self, topic, partition=0, connector="MirrorSourceConnector"):
        where = f'{{"cluster":"{self.alias}","partition":{partition},"topic":"{topic}"}}'
        return f'["{connector}",{where}]'.encode()

    def stored(self):
        """Every record of MirrorMaker 2's offsets."""
        return [(each.key(), each.value()) for each in self.target.records(self.offsets_topic)]

    def store(self, topic, offset, partition=0):
        """As MirrorMaker 2 does."""
        producer = self.target.producer()
        producer.produce(self.offsets_topic, f'{{"offset":{offset}}}', self.key(topic, partition))
        assert producer.flush(60) == 0

    def settings(self):
        return dict(line.split("=", 1) for line in self.file.read_text().splitlines())
