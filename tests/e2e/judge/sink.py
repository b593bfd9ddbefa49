"""All that the judge needs to know of a kind of sink."""

import abc
import types

from judge.tables import TABLES


class SinkUnderTest(abc.ABC):
    """A new, empty destination. A `with` block starts and ends whatever it needs."""

    # Each topic, with its key's columns. A trial with other tables sets it before the block.
    keys = tuple((table.name, tuple(table.key_types)) for table in TABLES)
    # Runs of values for TAILRACE_CRASH_AT, each of which leaves what the next needs to strike.
    crash_points = ()
    # Context managers. While one is open the sink fails, in a way that a feed must wait out.
    outages = ()
    # More options for the statement.
    options = ()
    # Variables that the program needs.
    environment = types.MappingProxyType({})
    # Names of options that are for other sinks.
    foreign_options = ()
    # After a failure a chunk is read again, and a consumer may have seen its first reading.
    may_repeat_chunks = False

    @abc.abstractmethod
    def __enter__(self): ...

    @abc.abstractmethod
    def __exit__(self, *_): ...

    @property
    @abc.abstractmethod
    def uri(self): ...

    @abc.abstractmethod
    def retune(self):
        """Changes `uri` to another for the same place."""

    @abc.abstractmethod
    def poll(self):
        """What a consumer finds new, in order, as (topic, line). Resolved lines have no topic."""

    def settle(self):
        """With no feed running: waits until the next poll will find all that it delivered."""
        return

    def in_order(self, messages):
        """All that was polled, as one stream. A sink that promises less order than that checks
        what it does promise in `breaches`."""
        return messages

    @abc.abstractmethod
    def breaches(self):
        """Once the feed has stopped and all is polled: a Breach for each fault that only this kind
        of sink can have."""
