"""A parent and a child with so many rows that a slow scan lasts as long as a test needs."""

from serve.jobs import Job

SLOW = ("scan_rate = 2", "scan_chunk_rows = 1")
ROWS = 2000


def make_family(db):
    """Each parent has the child of its id."""
    db.sql(f"""
        CREATE TABLE parent (id INT PRIMARY KEY);
        CREATE TABLE child (id INT PRIMARY KEY, parent INT, note TEXT,
            FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE);
        INSERT INTO parent VALUES {", ".join(f"({i})" for i in range(1, ROWS + 1))};
        INSERT INTO child SELECT id, id, REPEAT(MD5(id), 10) FROM parent""")


def index_files(folder):
    return sorted(folder.rglob("cascades/*"))


class ChildJob(Job):
    def __init__(self, serving, *options, tables="child", **more):
        super().__init__(serving, tables, *options, **more)

    def wait_for_index(self):
        def is_built(job):
            index = job["cascade_index"]
            is_scanning = job["scans_left"] or not index or index["building"]["count"]
            return not is_scanning and index["bytes"]

        return self.serving.wait_for_job(self.id, is_built, "the index")

    def speed_up(self, answer=""):
        self.do("PAUSE JOB {}")
        self.wait_for_status("paused")
        self.do("ALTER CHANGEFEED {} UNSET scan_rate, scan_chunk_rows")
        self.do(f"RESUME JOB {{}} {answer}")

    def assert_cascade_is_delivered(self, db, parent):
        db.sql(f"DELETE FROM parent WHERE id = {parent}")
        self.serving.process.wait_for(lambda: parent in self.deleted(), f"the delete of {parent}")
        assert self.deleted().count(parent) == 1

    def deleted(self):
        return [each["key"][0] for each in self.out.messages() if each.get("after", 1) is None]
