"""Where `adopt` carries on, from positions that a real connector is hard to bring to."""

import pytest

from kafka.connectors import payload, run_until_now
from kafka.stopped import DELETES, RECORDS, UNWRAP, Stopped

pytestmark = [pytest.mark.xdist_group("kafka"), pytest.mark.servers("mariadb")]


@pytest.mark.servers("mariadb", "mysql-8.4")
@pytest.mark.parametrize(
    ("sent", "offset"),
    [
        pytest.param(2, {"event": 2, "row": 2}, id="inside an event"),
        pytest.param(4, {"event": 4, "row": 1}, id="before a tombstone"),
        pytest.param(5, {"event": 4, "row": 1}, id="before a new key's record"),
        pytest.param(7, {"event": 2, "row": 1, "gtids": None}, id="killed after sending more"),
    ],
)
def test_it_carries_on_from_the_next_record(stopped, sent, offset):
    stopped.has_sent(*range(sent))
    stopped.has_stored(**offset)
    seen, adopted = stopped.carry_on()
    assert seen == RECORDS
    assert "sent again" not in adopted.stderr


def test_it_repeats_rather_than_leave_a_hole_and_says_so(stopped):
    stopped.has_sent(0, 2)
    stopped.has_stored(event=2, row=1)
    seen, adopted = stopped.carry_on()
    assert seen == ["c 1", "c 3", *RECORDS[1:]]
    assert "at least 1 of the changes" in adopted.stderr


@pytest.mark.parametrize(
    ("sent", "offset"),
    [
        pytest.param(1, {"event": 3, "row": 1}, id="between our events"),
        pytest.param(1, {"event": 4, "row": 1}, id="on another row"),
        pytest.param(0, {"event": 3, "row": 1}, id="with no record left"),
    ],
)
def test_a_release_that_counts_events_otherwise_loses_nothing(stopped, sent, offset):
    stopped.has_sent(*range(sent))
    stopped.has_stored(**offset)
    seen, adopted = stopped.carry_on()
    assert seen == RECORDS
    assert "that Kafka does not have" in adopted.stderr


def test_records_that_were_compacted_away_are_not_sent_again(stopped):
    stopped.has_sent(1, 2, 3, 4, 5)
    stopped.has_stored(event=4, row=1)
    assert stopped.carry_on()[0] == RECORDS[1:]


def test_another_servers_binlog_is_refused_without_gtids(stopped, db, fresh_server):
    stopped.has_sent(0)
    stopped.has_stored(event=2, row=1, gtids=None)
    other = fresh_server().database(db.name)
    other.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, pad LONGBLOB)")
    file, position = db.server.coordinate().split(":")
    while not other.server.coordinate().startswith(file):
        other.sql("FLUSH BINARY LOGS")
    other.sql(f"INSERT INTO t VALUES (7, 0, REPEAT('x', {position}))")
    stopped.adopt("--source", other.url(), expect=1).assert_error("latest record", fix="--source")


def test_the_position_holds_when_its_records_have_expired(stopped):
    stopped.has_stored(event=6, row=1)
    assert stopped.carry_on()[0] == ["u 3"]


@pytest.mark.parametrize(
    ("offset", "cause"),
    [
        ({"snapshot": True}, "not finished its snapshot"),
        ({"snapshot": "INITIAL", "snapshot_completed": False}, "not finished its snapshot"),
        ({"incremental_snapshot_primary_key": "aced"}, "not finished its snapshot"),
        ({"file": "binlog.999999", "event": 2, "row": 1}, "stopped in the transaction at"),
    ],
)
def test_a_position_that_cannot_be_adopted(stopped, offset, cause):
    stopped.has_stored(**offset)
    stopped.adopt(expect=1).assert_error(cause)


def test_unsent_rows_of_a_table_that_has_gone_are_not_left_behind(stopped, db):
    stopped.has_stored()
    db.sql("CREATE TABLE u LIKE t; INSERT INTO u VALUES (1, 1); RENAME TABLE u TO u_old")
    for tables in (f"{db.name}.(t|u)", f"{db.name}.t,{db.name}.u"):
        stopped.connector.settings["table.include.list"] = tables
        stopped.adopt(expect=1).assert_error(f"{db.name}.u has changes", fix="caught up")
    stopped.connector.settings["table.include.list"] = f"{db.name}.(t|v)"
    assert stopped.carry_on()[0] == RECORDS


def test_unsent_rows_from_before_an_alter(
    stopped, db, tailrace, fresh_server, kafka, name, tmp_path
):
    stopped.has_stored()
    db.sql("ALTER TABLE t ALTER v SET DEFAULT 5")
    assert "today's defaults" in stopped.adopt().stderr

    nameless = fresh_server("--binlog-row-metadata=MINIMAL").database()
    stopped = Stopped(tailrace, nameless, kafka, name + "2", tmp_path)
    stopped.has_stored()
    nameless.sql("ALTER TABLE t ADD w INT")
    assert stopped.carry_on()[0] == RECORDS
    after = payload(kafka.records(stopped.topic)[0].value())["after"]
    assert list(after) == ["id", "v"]

    # Without its CREATE in the binlog, nothing names the columns that the table had.
    nameless = nameless.server.database()
    stopped = Stopped(tailrace, nameless, kafka, name + "3", tmp_path, logs_create=False)
    stopped.has_stored()
    nameless.sql("ALTER TABLE t DROP v")
    stopped.adopt(expect=1).assert_error("has not sent", fix="caught up")


def test_a_connector_that_has_stored_nothing(stopped):
    stopped.adopt(expect=1).assert_error("no position", stopped.connector.prefix)


def keys_and_values(records):
    return [(record.key(), record.value()) for record in records]


@pytest.mark.parametrize(
    ("sent", "offset", "rest"),
    [
        pytest.param([*range(4)], {"event": 4, "row": 1}, 4, id="before a tombstone"),
        pytest.param([*range(8)], {"event": 6, "row": 2}, 8, id="before a row changes back"),
        pytest.param([*range(10)], {"event": 2, "row": 1}, 10, id="killed after sending more"),
        pytest.param([*range(10), 8, 9], {"event": 6, "row": 2}, 8, id="killed twice"),
    ],
)
def test_an_unwrapped_record_is_not_taken_for_an_equal_one(stopped, db, sent, offset, rest):
    for value in (0, 1, 0):
        db.sql(f"UPDATE t SET v = {value} WHERE id = 2")
    stopped.configure(UNWRAP | {DELETES: "rewrite-with-tombstone"})
    records = stopped.has_sent(*sent)
    assert records[1].value() == records[8].value() == records[10].value()
    stopped.has_stored(**offset)
    adopted = stopped.adopt()
    run_until_now(stopped.tailrace, db, adopted.stdout)
    expected = [records[number] for number in sent] + records[rest:]
    assert keys_and_values(stopped.kafka.records(stopped.topic)) == keys_and_values(expected)
    assert len(expected) == len(records) or "will be sent again" in adopted.stderr


def test_an_update_of_a_chosen_key_is_finished(stopped, db):
    stopped.configure({"message.key.columns": f"{db.name}.t:v"})
    records = stopped.has_sent(*range(6))
    stopped.has_stored(event=6, row=1)
    adopted = stopped.adopt().stdout
    assert '"owed.after.records": "2"' in adopted
    run_until_now(stopped.tailrace, db, adopted)
    assert [r.key() for r in stopped.kafka.records(stopped.topic)] == [r.key() for r in records]


def test_updates_of_a_chosen_key_are_known_after_a_kill(stopped):
    stopped.configure({"message.key.columns": ".*:v,id"})
    records = stopped.has_sent(*range(12))
    stopped.has_stored(event=2, row=1)
    seen, adopted = stopped.carry_on()
    assert len(seen) == len(records)
    assert "sent again" not in adopted.stderr


def test_the_records_tell_which_release_has_unwrapped_them(stopped):
    stopped.configure(UNWRAP)
    stopped.has_stored(event=2, row=1)
    stopped.adopt(expect=1).assert_error("no record to tell", fix=DELETES)
    stopped.has_sent(0)  # Without the headers of 3.2.
    stopped.has_stored(event=2, row=1)
    assert f'"{DELETES}": "drop"' in stopped.adopt().stdout
