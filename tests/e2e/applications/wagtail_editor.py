"""A Wagtail site that answers each line of its input with one of JSON.

    python -m applications.wagtail_editor SOCKET DATABASE

A line is the name of a function below, and its argument if it has one.
"""

import contextlib
import json
import sys

from django.apps import apps
from django.core.management import call_command
from django.test import Client
from django.urls import include, path

from migrations.wagtail_site import set_up

urlpatterns = []


def _objects(model):
    return apps.get_model(model).objects


def _publish(page, title):
    page.title = title
    user, _ = _objects("auth.User").get_or_create(username="editor", is_superuser=True)
    page.save_revision(user=user, log_action=True).publish(user=user)


def migrate():
    call_command("migrate", verbosity=0)


def check_migrations():
    """Ends the program if any is not applied."""
    call_command("migrate", "--check")


def edit(number):
    """Publishes a page with a child. Changes an older one, and deletes another with its child."""
    number, pages = int(number), _objects("wagtailcore.Page")
    parent = _objects("wagtailcore.Site").get().root_page
    for slug in (f"page-{number}", "child"):
        parent = parent.add_child(instance=pages.model(title="Draft", slug=slug))
        _publish(parent, "Zürich 犬")
    for page in pages.filter(slug=f"page-{number - 1}"):
        _publish(page, f"Aardvark {number}")
    if number % 2:
        for page in pages.filter(slug=f"page-{number - 3}"):
            page.delete()


def retitle(slug):
    _publish(_objects("wagtailcore.Page").get(slug=slug), "Edited here")


def serve(url):
    response = Client().get(url)
    return [response.status_code, response.content.decode()]


def query():
    """How many rows each of several queries finds."""
    revisions, pages = _objects("wagtailcore.Revision"), _objects("wagtailcore.Page")
    return {
        "text in JSON": revisions.filter(content__title="Zürich 犬").count(),
        "number in JSON": revisions.filter(content__depth=3).count(),
        "whole JSON": revisions.filter(content=revisions.latest("id").content).count(),
        "empty JSON": _objects("wagtailcore.PageLogEntry").filter(data={}).count(),
        "search": pages.search("aardvark").count(),
    }


def count_by_uuid(slug):
    pages = _objects("wagtailcore.Page")
    return pages.filter(translation_key=pages.get(slug=slug).translation_key).count()


if __name__ == "__main__":
    templates = {"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}
    set_up(*sys.argv[1:], ALLOWED_HOSTS=["*"], ROOT_URLCONF=__name__, TEMPLATES=[templates])
    urlpatterns += [
        path("admin/", include("wagtail.admin.urls")),
        path("", include("wagtail.urls")),
    ]
    for line in sys.stdin:
        name, *arguments = line.split()
        with contextlib.redirect_stdout(sys.stderr):
            answer = globals()[name](*arguments)
        print(json.dumps(answer), flush=True)
