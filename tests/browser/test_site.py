"""A knowledge node's website on the canvas."""

from playwright.async_api import expect

from tests.support.help_centre import HelpCentre
from tests.support.nodes import model_config, workflow
from tests.support.site import Answer, Site


async def test_the_node_shows_its_pages_and_what_it_could_not_read(canvas, provider):
    with Site() as site:
        centre = HelpCentre(site, 3)
        centre["/help/article-2"] = Answer(status=500)
        await canvas.open(workflow(model_config(provider), tools=["knowledge"]))
        await canvas.select("Knowledge")
        await canvas.settings.get_by_role("textbox", name="Website").fill(centre.url)
        website = canvas.settings.get_by_role("region", name="Website")
        await expect(website).to_contain_text("Not read yet")
        assert centre.asked() == []

        await canvas.button("Read now").click()
        await expect(website).to_contain_text("3 pages, read")
        await website.get_by_text("1 page could not be read").click()
        await expect(website.get_by_role("listitem")).to_contain_text("article-2 answered 500")
        await canvas.settings.get_by_role("button", name="site", exact=True).click()
        await expect(canvas.settings).to_contain_text("help-article-1")
        await canvas.assert_accessible()

        centre["/robots.txt"] = Answer(status=503)
        await canvas.button("Read now").click()
        await expect(website).to_contain_text("The earlier pages are kept.")
