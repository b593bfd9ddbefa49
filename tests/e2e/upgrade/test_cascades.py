"""A release's feeds have no index of cascades, and a release cannot read one."""

import pytest

from cluster.nodes import Nodes
from contract.checkpoints import in_etcd, in_sqlite
from feed.changefeed import assert_pauses
from feed.conftest import changefeed
from serve.family import ROWS, ChildJob, make_family

__all__ = ["changefeed"]

pytestmark = [pytest.mark.servers("mariadb"), pytest.mark.default_settings]


@pytest.mark.parametrize("is_cascade_first", [False, True])
def test_a_released_feed_gets_its_index_in_silence(released, db, changefeed, is_cascade_first):
    make_family(db)
    feed = changefeed(db, tables="TABLE child")
    with released():
        feed.catch_up()
    if is_cascade_first:
        db.sql("DELETE FROM parent WHERE id = 1")
        assert_pauses(feed, "not built yet")
    feed.catch_up(*["--skip"] * is_cascade_first)
    db.sql("DELETE FROM parent WHERE id = 2")
    feed.catch_up()
    assert feed.out.messages()[ROWS:] == [{"after": None, "key": [2]}]
    assert in_sqlite(feed.store).version == 3


def test_a_job_has_no_index_while_a_release_may_get_it(tailrace, released, db, etcd, key_prefix):
    make_family(db)
    nodes = Nodes(tailrace, etcd.url(key_prefix), db.url())
    with released():
        old = nodes.add()
    new = nodes.add()
    job = ChildJob(new)
    job.wait_for_ids(list(range(1, ROWS + 1)))
    assert nodes.owner(job.id) is new
    assert (etcd.value(key_prefix, "format"), in_etcd(etcd, key_prefix, job.id).version) == (
        b"1",
        1,
    )

    old.process.stop()
    job.wait_for_index()
    job.assert_cascade_is_delivered(db, 1)
    assert len(job.out.lines()) == ROWS + 1
    assert (etcd.value(key_prefix, "format"), in_etcd(etcd, key_prefix, job.id).version) == (
        b"2",
        3,
    )
