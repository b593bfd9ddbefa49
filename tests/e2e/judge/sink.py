"""All that the judge needs to know of a kind of sink."""

import abc


class SinkUnderTest(abc.ABC):
    """A new, empty destination. A `with` block starts and ends whatever it needs."""

    # Runs of values for TAILRACE_CRASH_AT, each of which leaves what the next needs to strike.
    crash_points = ()
    # Context managers. While one is open the sink fails, in a way that a feed must wait out.
    outages = ()
    # More options for the statement.
    options = ()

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

    @abc.abstractmethod
    def breaches(self):
        """Once the feed has stopped and all is polled: a Breach for each fault that only this kind
        of sink can have."""
