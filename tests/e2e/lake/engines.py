"""DuckDB, set up so that it fetches nothing."""

import functools
import importlib.resources
import os

import duckdb

# Else the AWS libraries in pyarrow and DuckDB ask the metadata address for a region and keys.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@functools.cache
def duck():
    """The one connection, with the extensions that read Iceberg."""
    settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    connection = duckdb.connect(config=settings | {"threads": 1})
    for name in ("httpfs", "avro", "iceberg"):
        folder = importlib.resources.files(f"duckdb_extension_{name}") / "extensions"
        connection.load_extension(str(folder / f"v{duckdb.__version__}/{name}.duckdb_extension"))
    connection.execute("SET TimeZone = 'UTC'; SET enable_external_file_cache = false")
    return connection


def literal(text):
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name):
    return '"' + name.replace('"', '""') + '"'
