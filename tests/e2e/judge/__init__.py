"""The judge: runs a feed through writes and faults, and holds what it delivered to its promises.

To judge another kind of sink, write a SinkUnderTest and add it to SINKS in test_trials.py.
A Host says what runs the feed: `tailrace run`, or `tailrace serve`, which takes statements too.
Iceberg tables have no messages, so LakeTrial in iceberg.py judges their snapshots instead.
Cascades fire no triggers, so the trials in cascades.py go by checksums of their own tables.
"""
