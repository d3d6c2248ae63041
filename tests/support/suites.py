"""The cases that a server keeps for a workflow, by default `helper`."""

from tests.support.servers import wait_until

CASES, TEST_RUN = "/workflows/helper/cases", "/workflows/helper/test-run"


def put_cases(server, *cases):
    """Returns them with their ids."""
    return server.api.put(CASES, json={"cases": cases}).raise_for_status().json()["cases"]


def ended(server, workflow="helper"):
    def look():
        run = server.api.get(f"/workflows/{workflow}/test-run").json()
        return run["status"] not in ("running", "stopping") and run

    return wait_until(look)


def run_tests(server, workflow="helper", **body):
    server.api.post(f"/workflows/{workflow}/test-run", json=body).raise_for_status()
    return ended(server, workflow)


def results(server, workflow="helper"):
    """In the order of the cases."""
    by_id = server.api.get(f"/workflows/{workflow}/test-results").json()["cases"]
    return [by_id[case["id"]] for case in server.api.get(f"/workflows/{workflow}/cases").json()["cases"]]
