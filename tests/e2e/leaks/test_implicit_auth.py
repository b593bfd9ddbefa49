"""Whom a server signs requests for. tests/unit/sink/address_test.cpp has the choice of hosts."""

import pytest

from feed.changefeed import QUICK, add_dogs
from harness.http_proxy import HttpProxy

pytestmark = pytest.mark.servers("mariadb")


@pytest.fixture
def endpoint(minio):
    with HttpProxy(minio.port) as proxy:
        yield proxy


@pytest.fixture
def implicit(prefix, endpoint):
    keys = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
    return prefix.uri(AUTH="implicit", port=endpoint.port, **keys)


@pytest.fixture
def serving(serve, dogs, minio):
    keys = {"AWS_ACCESS_KEY_ID": minio.key_id, "AWS_SECRET_ACCESS_KEY": minio.secret}
    return serve(dogs.url(), env=keys)


def test_no_statement_reaches_an_endpoint_that_is_not_listed(serving, implicit, endpoint):
    job = serving.create("CREATE CHANGEFEED FOR dogs INTO 'nodelocal://1/out'")
    serving.sql(f"PAUSE JOB {job}; CREATE EXTERNAL CONNECTION old AS 'nodelocal://1/old'")
    for statement in [
        "CREATE CHANGEFEED FOR dogs INTO '{}'",
        "CREATE EXTERNAL CONNECTION new AS '{}'",
        "ALTER EXTERNAL CONNECTION old AS '{}'",
        f"ALTER CHANGEFEED {job} SET sink = '{{}}'",
    ]:
        assert "implicit_auth_endpoints" in serving.refusal(statement.format(implicit))
    assert not endpoint.requests


@pytest.mark.parametrize("way_on", ["list it", "give keys"])
def test_a_stored_job_pauses_and_can_go_on(serving, dogs, prefix, implicit, endpoint, way_on):
    listed = {"TAILRACE_IMPLICIT_AUTH_ENDPOINTS": f"http://127.0.0.1:{endpoint.port}"}
    serving.process.stop()
    serving.start(**listed)
    options = f"{QUICK}, on_error = 'fail'"
    job = serving.create(f"CREATE CHANGEFEED FOR dogs INTO '{implicit}' WITH {options}")
    serving.process.wait_for(lambda: prefix.ids() == [1, 2])
    serving.process.stop()

    endpoint.requests.clear()
    add_dogs(dogs, 3)
    serving.start()
    assert "implicit_auth_endpoints" in serving.wait_for_status(job, "paused")["fix"]
    assert not endpoint.requests

    if way_on == "list it":
        serving.process.stop()
        serving.start(**listed)
    else:
        serving.sql(f"ALTER CHANGEFEED {job} SET sink = '{prefix.uri(port=endpoint.port)}'")
    serving.sql(f"RESUME JOB {job}")
    serving.process.wait_for(lambda: prefix.ids() == [1, 2, 3])
