"""Ghostferry's config file."""

import http.server
import json
import threading

import pytest

from copying.move import MARIADB
from copying.shards import PAUSED, Shards
from feed.changefeed import DOGS, assert_says

one_server = pytest.mark.servers(MARIADB)
SHARDING = {"ShardingKey": "tenant_id", "ShardingValue": 7, "SourceDB": "a", "TargetDB": "b"}


@pytest.fixture
def hooks():
    """A receiver of hooks, with its `url` and the `calls` that it has had."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.calls.append((self.path, self.headers["X-Tailrace-Cutover"], body))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def run(tailrace):
    def run(contents, *flags, expect=0):
        (tailrace.folder / "ferry.json").write_bytes(contents.encode())
        return tailrace.run("copy", "--ghostferry-config", "ferry.json", *flags, expect=expect)

    return run


@pytest.fixture
def unreachable(closed_port):
    """A file that is in order, so that only its servers stop it, with status 1."""
    server = {"Host": "127.0.0.1", "Port": closed_port}
    return {"Source": server, "Target": server}


@one_server
def test_a_ghostferry_file_is_followed_and_what_is_not_is_named(move, hooks, run):
    move.source.sql(f"{DOGS}; CREATE TABLE left_out (v INT)")
    server = {"Host": "127.0.0.1", "port": move.source.server.port, "User": "root", "Pass": ""}
    config = {
        "Source": server | {"Collation": "utf8mb4_unicode_ci", "Params": {"charset": "utf8mb4"}},
        "Target": server,
        "Databases": {
            "Whitelist": [move.source.name],
            "Rewrites": {move.source.name: move.target.name},
        },
        "Tables": {"Blacklist": ["left_out"], "Rewrites": {"dogs": "hounds"}},
        "AutomaticCutover": True,
        "CutoverLock": {"URI": f"{hooks.url}/lock", "Payload": 'say "stop"'},
        "CutoverUnlock": {"URI": f"{hooks.url}/unlock"},
        "EnablePProf": True,
    }

    ignoring = config | {"IgnoredColumnsForVerification": {"d": {"t": {"c": {}}}}}
    run(json.dumps(ignoring), expect=2).assert_error("IgnoredColumnsForVerification")
    run('{\n"Source": {,', expect=2).assert_error("ferry.json", "line 2")
    assert "create and copy" in run(json.dumps(config), "--dry-run").stdout
    assert not move.target.sql("SHOW TABLES")

    done = run("\ufeff" + json.dumps(config, indent=1).replace("\n", "\r\n"))
    assert_says(done, "EnablePProf has no effect", "Source.Collation has no effect")
    assert move.target.sql("SHOW TABLES") == [("hounds",)]
    assert move.target.value("SELECT COUNT(*) FROM hounds") == 2
    assert hooks.calls == [
        ("/lock", "lock", {"Payload": 'say "stop"'}),
        ("/unlock", "succeeded", {"Payload": ""}),
    ]


def sharding_file(move, hooks):
    server = {"Host": "127.0.0.1", "Port": move.source.server.port, "User": "root"}
    return SHARDING | {
        "Source": server,
        "Target": server,
        "SourceDB": move.source.name,
        "TargetDB": move.target.name,
        "PrimaryKeyTables": ["tenants"],
        "JoinedTables": {"files": [{"TableName": "orders", "JoinColumn": "file_id"}]},
        "IgnoredTables": ["^scratch_\\d+$"],
        "CutoverLock": {"URI": f"{hooks.url}/lock"},
        "CutoverUnlock": {"URI": f"{hooks.url}/unlock"},
    }


def test_a_sharding_file_moves_its_tenant(move, hooks, run):
    shards = Shards(move)
    move.source.sql("CREATE TABLE scratch_1 (tenant_id INT); INSERT INTO scratch_1 VALUES (7)")
    config = sharding_file(move, hooks)
    config["Throttle"] = {"Connection": config["Target"], "Query": "SELECT 0", "MaxLag": 2}
    run(json.dumps(config | {"IgnoredTables": ["("]}), expect=2).assert_error("regular expression")
    run(json.dumps(config | {"ShardingKey": "tenant"}), expect=1).assert_error("tenant")
    run(json.dumps(config | {"PrimaryKeyTables": ["gone"]}), expect=1).assert_error("gone")

    assert_says(run(json.dumps(config)), "no column tenant_id", "countries")
    shards.assert_moved(7)
    assert not move.target.sql("SHOW TABLES LIKE 'scratch_1'")
    assert [path for path, *_ in hooks.calls] == ["/lock", "/unlock"]


@one_server
@pytest.mark.parametrize("table", ["scratch_2 (tenant_id INT)", "colours (id INT)"])
def test_a_new_table_that_a_sharding_file_leaves_out_is_not_moved(
    table, move, hooks, run, tailrace
):
    shards, name = Shards(move), table.split()[0]
    (tailrace.folder / "ferry.json").write_text(config := json.dumps(sharding_file(move, hooks)))
    running = tailrace.start("copy", "--ghostferry-config", "ferry.json", "--cutover", "manual")
    running.wait_for_stderr("ready to cut over")
    move.source.sql(f"CREATE TABLE {table}; INSERT INTO {name} VALUES (7)")
    running.wait(PAUSED).assert_error(name)
    run(config)
    shards.assert_moved(7)
    if move.target.sql("SHOW TABLES LIKE %s", [name]):  # Only its first row shows that it is unfit.
        assert not move.target.sql(f"SELECT 1 FROM {name}")


@one_server
def test_a_cascade_through_a_table_without_the_sharding_key_is_followed(move, hooks, tailrace):
    shards = Shards(move)
    for db in (move.source, move.target):
        db.sql("""
            CREATE TABLE regions (id INT PRIMARY KEY);
            CREATE TABLE depots (id INT PRIMARY KEY, region INT,
                FOREIGN KEY (region) REFERENCES regions (id) ON DELETE CASCADE);
            CREATE TABLE stock (id INT PRIMARY KEY, tenant_id INT, depot INT,
                FOREIGN KEY (depot) REFERENCES depots (id) ON DELETE CASCADE);
            INSERT INTO regions VALUES (1), (2); INSERT INTO depots VALUES (1, 1), (2, 2)""")
    move.source.sql("INSERT INTO stock VALUES (17, 7, 1), (27, 7, 2)")
    (tailrace.folder / "ferry.json").write_text(json.dumps(sharding_file(move, hooks)))
    running = tailrace.start("copy", "--ghostferry-config", "ferry.json", "--cutover", "manual")
    running.wait_for_stderr("ready to cut over")
    move.source.sql("DELETE FROM regions WHERE id = 1")
    move.await_target(running, "SELECT id FROM stock", [(27,)])
    running.stop()
    tailrace.run("copy", "--ghostferry-config", "ferry.json")
    shards.assert_moved(7)
    assert move.target.sql("SELECT id FROM depots") == [(1,), (2,)]


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"ShardingKey": "tenant_id", "ShardingValue": 0}, "SourceDB"),
        ({"shardingkey": "tenant_id"}, "ShardingValue"),
        (SHARDING | {"ShardingValue": -1}, "ShardingValue"),
        (SHARDING | {"ShardingValue": "7 OR 1"}, "ShardingValue"),
        (SHARDING | {"ShardingValues": [7, 8]}, "ShardingValues"),
        (SHARDING | {"IncludedTables": ["a"], "IgnoredTables": ["b"]}, "IgnoredTables"),
        (SHARDING | {"Tables": {"Whitelist": ["t"]}}, "Tables"),
        (SHARDING | {"JoinedTables": {"t": [{"TableName": "u"}]}}, "JoinColumn"),
        (SHARDING | {"JoinedTables": {"t": "u"}}, "JoinedTables"),
        ({"ShardingKey": "", "SHARDINGKEY": "tenant_id"}, "SHARDINGKEY"),
        ({"\u017fhardingKey": "tenant_id"}, "hardingKey"),  # Go folds a long s too.
        ({"ShardingValue": 7}, "ShardingValue"),
        ({"SourceDB": "shop"}, "SourceDB"),
        ({"TargetDB": "shop"}, "TargetDB"),
        ({"IncludedTables": ["^orders$"]}, "IncludedTables"),
        ({"IgnoredTables": ["^secrets"]}, "IgnoredTables"),
        ({"JoinedTables": {"t": [{"TableName": "u", "JoinColumn": "t_id"}]}}, "JoinedTables"),
        ({"PrimaryKeyTables": ["tenants"]}, "PrimaryKeyTables"),
        ({"Throttle": {"MaxLag": 1}}, "Throttle"),
        ({"IterativeVerifierConfig": {"IgnoredTables": ["t"]}}, "IgnoredTables"),
        ({"InlineVerifierConfig": {"MaxDowntime": "1s"}}, "MaxDowntime"),
        ({"Database": {"Whitelist": ["shop"]}}, "Database"),
        ({"Tables": {}, "tables": {"Whitelist": ["t"]}}, "repeated"),
        ({"ApplicableDatabases": {"shop": True}}, "ApplicableDatabases"),
        ({"AutomaticCutover": True}, "without --lock"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_key_that_narrows_or_protects_is_refused(keys, named, unreachable, run):
    run(json.dumps(unreachable | keys), expect=2).assert_error(named)


def test_a_slip_that_would_lose_a_list_or_tls_is_refused(unreachable, run):
    twice = '"Databases": {"Whitelist": ["shop"]}, "Databases": {"Rewrites": {"a\\":{": "b"}}'
    run(f"{{{twice}, {json.dumps(unreachable)[1:]}", expect=2).assert_error("Databases", "twice")
    unreachable["Target"] = unreachable["Target"] | {"SSL": {"CertPath": "ca.pem"}}
    run(json.dumps(unreachable), expect=2).assert_error("Target.SSL")


def test_keys_that_say_nothing_or_tune_ghostferry_pass(unreachable, run):
    keys = {"ShardingKey": "", "IgnoredTables": [], "Throttle": None, "verifiertype": "Inline"}
    failed = run(json.dumps(unreachable | keys), expect=1)
    assert_says(failed, "verifiertype has no effect", "cannot connect")


@one_server
def test_the_expected_downtime_bounds_the_pause(move, tailrace):
    move.source.sql(DOGS)
    server = {"Host": "127.0.0.1", "Port": move.source.server.port, "User": "root"}
    names = {"Whitelist": [move.source.name], "Rewrites": {move.source.name: move.target.name}}
    config = {"Source": server, "Target": server, "Databases": names, "AutomaticCutover": True}
    config["InlineVerifierConfig"] = {"MaxExpectedDowntime": "1s"}
    (tailrace.folder / "ferry.json").write_text(json.dumps(config))
    running = tailrace.start("copy", "--ghostferry-config", "ferry.json", "--lock", "sleep 3")
    running.wait_for_stderr("did not end in time")
