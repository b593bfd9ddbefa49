"""Where Iceberg tables live, as an analyst's engines see them: a folder, a bucket or a catalog.

A table is named by its database's name and its own.
"""

import contextlib
import re
import shutil
from urllib.parse import quote, urlencode

from pyiceberg.catalog.rest import RestCatalog as RestClient
from pyiceberg.exceptions import NoSuchTableError
from pyiceberg.table import StaticTable

from lake.engines import duck, identifier, literal

FILE_IO = {"py-io-impl": "pyiceberg.io.pyarrow.PyArrowFileIO"}


def _escaped(name):
    unsafe = r"[^\w$. \x80-\U0010ffff-]|^[. ]|[. ]$"
    return re.sub(unsafe, lambda sign: f"~{ord(sign[0]):02x}", name)


def _unescaped(name):
    return re.sub("~(..)", lambda code: chr(int(code[1], 16)), name)


def name_in_catalog(name):
    return _escaped(name) if re.search(r"^\.\.?$|[\x00-\x1f\x7f/\\%#?:*~]", name) else name


def _folder_of(database, table):
    return f"{_escaped(database)}/{_escaped(table)}"


class Lake:
    """Subclasses have uri(**parameters), and these for a table:

    load     it in pyiceberg, or None
    in_duck  what follows FROM in DuckDB
    files    the contents of all that is stored in its location, by URI
    drop     removes it
    """

    def rows(self, database, table, **scan):
        """Dicts, from pyiceberg; None while there is no such table."""
        loaded = self.load(database, table)
        return loaded and loaded.scan(**scan).to_arrow().to_pylist()

    def duck_rows(self, database, table, where="true"):
        query = f"FROM {self.in_duck(database, table)} WHERE {where}"
        return duck().execute(query).to_arrow_table().to_pylist()


class _LakeWithoutServer(Lake):
    """Subclasses have location(database, table) and _hint(database, table)."""

    def load(self, database, table):
        version = self._hint(database, table)
        if version is None:
            return None
        path = f"{self.location(database, table)}/metadata/v{int(version)}.metadata.json"
        try:
            return StaticTable.from_metadata(path, self.properties)
        except FileNotFoundError:
            # A running feed keeps only the last few.
            if self._hint(database, table) == version:
                raise
            return self.load(database, table)

    def in_duck(self, database, table):
        return f"iceberg_scan({literal(self.location(database, table))})"


def _files_under(folder):
    found = {}
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError, IsADirectoryError):
            found[f"file://{path}"] = path.read_bytes()
    return found


class FolderLake(_LakeWithoutServer):
    properties = FILE_IO

    def __init__(self, path):
        self.path = path

    def uri(self, **parameters):
        query = f"?{urlencode(parameters)}" if parameters else ""
        return f"iceberg+file://{quote(str(self.path))}{query}"

    def location(self, database, table):
        return str(self.path / _folder_of(database, table))

    def names(self, database):
        return sorted(_unescaped(path.name) for path in (self.path / database).glob("*"))

    def files(self, database, table):
        return _files_under(self.path / _folder_of(database, table))

    def drop(self, database, table):
        shutil.rmtree(self.path / _folder_of(database, table))

    def _hint(self, database, table):
        with contextlib.suppress(FileNotFoundError):
            return (
                self.path / _folder_of(database, table) / "metadata/version-hint.text"
            ).read_bytes()
        return None


class BucketLake(_LakeWithoutServer):
    def __init__(self, bucket, prefix="lake"):
        self.bucket = bucket
        self.prefix = prefix
        minio = bucket.minio
        self.properties = FILE_IO | {
            "s3.endpoint": minio.endpoint,
            "s3.access-key-id": minio.key_id,
            "s3.secret-access-key": minio.secret,
            "s3.region": "us-east-1",
            "s3.resolve-region": "false",
        }

    def uri(self, **parameters):
        return "iceberg+" + self.bucket.uri(self.prefix, **parameters)

    def location(self, database, table):
        return f"s3://{self.bucket.name}/{self.prefix}/{_folder_of(database, table)}"

    def in_duck(self, database, table):
        minio = self.bucket.minio
        duck().execute(f"""
            CREATE OR REPLACE SECRET minio (
                TYPE s3, KEY_ID {literal(minio.key_id)}, SECRET {literal(minio.secret)},
                ENDPOINT '127.0.0.1:{minio.port}', REGION 'us-east-1', URL_STYLE 'path',
                USE_SSL false)""")
        return super().in_duck(database, table)

    def files(self, database, table):
        found = self.bucket.files(f"{self.prefix}/{_folder_of(database, table)}")
        return {f"{self.location(database, table)}/{name}": found[name] for name in found}

    def drop(self, database, table):
        for key in self.bucket.keys(f"{self.prefix}/{_folder_of(database, table)}/"):
            self.bucket.delete(key)

    def _hint(self, database, table):
        key = f"{self.prefix}/{_folder_of(database, table)}/metadata/version-hint.text"
        with contextlib.suppress(self.bucket.minio.client.exceptions.NoSuchKey):
            return self.bucket.read(key)
        return None


class CatalogLake(Lake):
    """Feeds go to `port`, which may be a proxy's. Readers go to the catalog itself."""

    def __init__(self, catalog, port=None):
        self.catalog = catalog
        self.port = port or catalog.port
        self.client = RestClient("tests", uri=catalog.url, **FILE_IO)

    def uri(self, **parameters):
        query = urlencode({"warehouse": "tests"} | parameters)
        return f"iceberg+http://127.0.0.1:{self.port}?{query}"

    def load(self, database, table):
        with contextlib.suppress(NoSuchTableError):
            return self.client.load_table((database, name_in_catalog(table)))
        return None

    def in_duck(self, database, table):
        # After a DETACH, DuckDB may send another catalog's requests down the old connection.
        name = f"lake{self.catalog.port}"
        duck().execute(f"""
            ATTACH IF NOT EXISTS '{name}' AS {name} (
                TYPE iceberg, ENDPOINT {literal(self.catalog.url)}, AUTHORIZATION_TYPE 'none')""")
        return f"{name}.{identifier(database)}.{identifier(name_in_catalog(table))}"

    def names(self, database):
        return sorted(_unescaped(name) for _, name in self.client.list_tables(database))

    def files(self, database, table):
        return _files_under(self.catalog.warehouse / database / table)

    def drop(self, database, table):
        self.client.drop_table((database, table))
