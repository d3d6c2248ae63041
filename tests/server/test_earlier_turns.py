"""An answer may cite what an earlier turn of its conversation has found."""

from tests.support.nodes import model_config, workflow
from tests.support.replies import call


def test_earlier_passages_keep_their_text_within_one_conversation(server, provider):
    def search(text=None, **who):
        if text:
            server.api.put("/workflows/helper/nodes/knowledge/file", params={"path": "/a.md"}, content=text)
            provider.script(call("search_knowledge", query="fee"))
        return server.send(**who)

    def citable_by(run):
        earlier = server.api.get(f"/runs/{run['run_id']}/earlier").raise_for_status().json()
        return [(source["number"], source["text"]) for each in earlier for source in each["nodes"]["agent"]["sources"]]

    server.put(workflow(model_config(provider), {"conversation_memory": True}, ["knowledge"]))
    search("The fee is 5.")
    search("The fee is 6.", user="another")
    search()
    last = search("The fee is 7.")
    assert citable_by(last) == [(1, "The fee is 5.")]

    server.api.delete("/workflows/helper/conversation").raise_for_status()
    assert citable_by(search()) == []
    assert citable_by(last) == [(1, "The fee is 5.")]
    assert server.api.get("/runs/none/earlier").status_code == 404
