"""Spark as a third reader, and as the engine that compacts and expires beside a feed."""

import functools
import importlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import CACHE, leave_out, quote_name
from lake.checks import assert_equal, assert_same_rows, await_equal, table_names, was_read_anew
from lake.conftest import in_a_catalog
from lake.lakes import name_in_catalog
from lake.test_cases import ANY_DATE, stream_case, usual_kind
from oracle.iceberg_values import select_for_iceberg
from tail.test_cases import CASES

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("spark")]

JARS = CACHE / "jars/iceberg-spark"
MAINTENANCE = [
    "rewrite_data_files(table => {}, options => map('rewrite-all', 'true'))",
    "rewrite_manifests(table => {})",
    "expire_snapshots(table => {}, retain_last => 5, older_than => TIMESTAMP '2999-01-01')",
]


@pytest.fixture(scope="module")
def spark(catalog, tmp_path_factory):
    if not JARS.exists():
        leave_out("Spark")
    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraClassPath": f"{JARS}/*",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.local.dir": str(folder),
        "spark.sql.warehouse.dir": str(folder),
        "spark.sql.caseSensitive": True,
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": 1,
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "rest",
        "spark.sql.catalog.lake.uri": catalog.url,
        "spark.sql.catalog.lake.io-impl": "org.apache.iceberg.hadoop.HadoopFileIO",
        "spark.sql.catalog.lake.cache-enabled": False,
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        sql = importlib.import_module("pyspark.sql")
        with sql.SparkSession.builder.config(map=settings).getOrCreate() as session:
            yield session


def assert_equal_in_spark(spark, db, name, path=None):
    table = path or f"lake.{db.name}.{quote_name(name_in_catalog(name))}"
    rows = spark.read.format("iceberg").load(table).toArrow().to_pylist()
    assert_same_rows(rows, select_for_iceberg(db, name), f"{name} in Spark")


@in_a_catalog
@pytest.mark.parametrize(
    ("case", "kind"), [pytest.param(case, usual_kind(case), id=case.name) for case in CASES]
)
def test_by_log_and_by_scan(case, db, changefeed, set_global, lake, another_lake, spark):
    set_global(**case.globals)
    stream_case(case, db, changefeed, lake)
    changefeed(db, ANY_DATE, into=another_lake, tables="*").catch_up()
    for name in table_names(db):
        assert_equal_in_spark(spark, db, name)
        assert_equal_in_spark(spark, db, name, another_lake.location(db.name, name))


@in_a_catalog
@pytest.mark.servers("mariadb")
@pytest.mark.parametrize("upkeep", ["off", "on"])
def test_it_compacts_and_expires_while_the_feed_runs(db, changefeed, lake, spark, upkeep):
    db.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, n INT);
        INSERT INTO t SELECT seq, 0 FROM seq_1_to_2000;
        CREATE TABLE heap SELECT id % 500 AS id, n FROM t""")
    feed = changefeed(db, f"upkeep = '{upkeep}'", into=lake, tables="*")
    process = feed.start()
    await_equal(process, lake, db)
    done, compactions = threading.Event(), 0

    def write(session):
        turn = 0
        # Some pauses are long enough for a compaction to win.
        while not done.wait(2 if turn % 5 == 0 else 0.1):
            turn += 1
            for name in ("t", "heap"):
                session.sql(f"""
                    UPDATE {name} SET n = {turn} WHERE id % 97 = {turn % 97} LIMIT 9;
                    DELETE FROM {name} WHERE id = {turn} LIMIT 1;
                    INSERT INTO {name} VALUES ({5000 + turn}, 0)""")

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write, db.session())
        try:
            for name in ("t", "heap") * 4:
                for call in MAINTENANCE:
                    statement = "CALL lake.system." + call.format(f"'lake.{db.name}.{name}'")
                    process.wait_for(functools.partial(commits, spark, statement), statement, 200)
                    summaries = (each.summary for each in lake.load(db.name, name).snapshots())
                    compactions += any(
                        s["engine-name"] and s["added-data-files"] for s in summaries
                    )
        finally:
            done.set()
        writing.result()
    assert compactions
    await_equal(process, lake, db)
    assert not was_read_anew(process.stop()), process
    assert_equal(lake, db)
    for name in table_names(db):
        assert_equal_in_spark(spark, db, name)


def commits(spark, statement):
    """False if Spark gives up, as it must where the feed has changed the same files meanwhile."""
    try:
        spark.sql(statement).collect()
    except Exception as error:
        if "ValidationException" not in str(error) and "CommitFailedException" not in str(error):
            raise
        return False
    return True
