"""A program that applies every migration of Wagtail and of Django's own applications.

    python wagtail_site.py SOCKET DATABASE

After each it prints a line of JSON, with the migration's name and the names that its statements
quoted, and waits for a line of input. It is a process of its own since Django is set up only once.
"""

import json
import re
import sys

import django
import pymysql
from django.conf import settings
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

_DJANGO = ["admin", "auth", "contenttypes", "flatpages", "redirects", "sessions", "sites"]
_WAGTAIL = ["admin", "documents", "embeds", "images", "search", "users"]
_WAGTAIL_CONTRIB = ["forms", "redirects", "search_promotions", "simple_translation"]


def set_up(socket, database, **more_settings):
    pymysql.install_as_MySQLdb()
    source = {"ENGINE": "django.db.backends.mysql", "HOST": socket, "NAME": database}
    settings.configure(
        DATABASES={"default": source | {"USER": "root", "OPTIONS": {"ssl_disabled": True}}},
        INSTALLED_APPS=[
            *(f"django.contrib.{name}" for name in _DJANGO),
            *(f"wagtail.{name}" for name in _WAGTAIL),
            *(f"wagtail.contrib.{name}" for name in _WAGTAIL_CONTRIB),
            "wagtail",
            "taggit",
        ],
        SECRET_KEY="unused",
        STATIC_URL="/static/",
        **more_settings,
    )
    django.setup()


def _unsquashed():
    """A new site would take a shortcut through the oldest migrations."""
    loader = MigrationLoader(connection, replace_migrations=False)
    for key, squashed in loader.replacements.items():
        loader.graph.remove_replacement_node(key, squashed.replaces)
    loader.replacements = {}
    return loader


def _migrate():
    names = set()

    def note_names(execute, statement, *more):
        names.update(re.findall(r"`(\w+)`", statement))
        return execute(statement, *more)

    def report(action, migration=None, _fake=False):
        if action == "apply_success":
            print(json.dumps([str(migration), sorted(names)]), flush=True)
            names.clear()
            input()

    executor = MigrationExecutor(connection, report)
    executor.loader = _unsquashed()
    with connection.execute_wrapper(note_names):
        executor.migrate(executor.loader.graph.leaf_nodes())


if __name__ == "__main__":
    set_up(*sys.argv[1:])
    _migrate()
