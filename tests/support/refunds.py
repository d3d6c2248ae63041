"""A public workflow whose one tool is an action that needs an approval."""

from tests.support.nodes import made_public
from tests.support.replies import call
from tests.support.site import with_tool

REFUND = call("refund", method="POST", path="/refunds", body='{"order": 7}')


def refunding(provider, site, **agent):
    document = with_tool(provider, "http_request", name="refund", base_url=site.url)
    document["nodes"][2]["config"] = {"require_approval": ["refund"], **agent}
    return made_public(document)
