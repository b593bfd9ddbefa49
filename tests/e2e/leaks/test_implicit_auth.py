"""Whom a server signs requests for. tests/unit/sinks/address_test.cpp has the choice of hosts."""

import pytest

from feed.changefeed import QUICK, add_dogs

pytestmark = pytest.mark.servers("mariadb")


@pytest.fixture
def implicit(prefix, s3_proxy):
    keys = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
    return prefix.uri(AUTH="implicit", port=s3_proxy.port, **keys)


@pytest.fixture
def serving(serve, dogs, minio):
    keys = {"AWS_ACCESS_KEY_ID": minio.key_id, "AWS_SECRET_ACCESS_KEY": minio.secret}
    return serve(dogs.url(), env=keys)


def test_no_statement_reaches_an_endpoint_that_is_not_listed(serving, implicit, s3_proxy):
    job = serving.create("CREATE CHANGEFEED FOR dogs INTO 'nodelocal://1/out'")
    serving.sql(f"PAUSE JOB {job}; CREATE EXTERNAL CONNECTION old AS 'nodelocal://1/old'")
    for statement in [
        "CREATE CHANGEFEED FOR dogs INTO '{}'",
        "CREATE EXTERNAL CONNECTION new AS '{}'",
        "ALTER EXTERNAL CONNECTION old AS '{}'",
        f"ALTER CHANGEFEED {job} SET sink = '{{}}'",
    ]:
        assert "implicit_auth_endpoints" in serving.refusal(statement.format(implicit))
    assert not s3_proxy.requests


@pytest.mark.parametrize("way_on", ["list it", "give keys"])
def test_a_stored_job_pauses_and_can_go_on(serving, dogs, prefix, implicit, s3_proxy, way_on):
    listed = {"TAILRACE_IMPLICIT_AUTH_ENDPOINTS": f"http://127.0.0.1:{s3_proxy.port}"}
    serving.process.stop()
    serving.start(**listed)
    options = f"{QUICK}, on_error = 'fail'"
    job = serving.create(f"CREATE CHANGEFEED FOR dogs INTO '{implicit}' WITH {options}")
    serving.process.wait_for(lambda: prefix.ids() == [1, 2])
    serving.process.stop()

    s3_proxy.requests.clear()
    add_dogs(dogs, 3)
    serving.start()
    assert "implicit_auth_endpoints" in serving.wait_for_status(job, "paused")["fix"]
    assert not s3_proxy.requests

    if way_on == "list it":
        serving.process.stop()
        serving.start(**listed)
    else:
        serving.sql(f"ALTER CHANGEFEED {job} SET sink = '{prefix.uri(port=s3_proxy.port)}'")
    serving.sql(f"RESUME JOB {job}")
    serving.process.wait_for(lambda: prefix.ids() == [1, 2, 3])
