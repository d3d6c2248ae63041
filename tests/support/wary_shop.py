"""The shop with a calculator that is not trusted, which brings outside text without any web."""

from tests.support.replies import call
from tests.support.shop import configure, shop_workflow

SUM = call("calculator", expression="6*7")


def wary_shop(provider, site, **agent):
    return configure(shop_workflow(provider, site, tools=["calculator"], **agent), "calculator", trusted=False)
