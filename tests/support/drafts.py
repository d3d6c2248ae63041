"""A workflow's draft, edited as the canvas does it."""


class Drafting:
    def __init__(self, server, workflow_id="helper"):
        self.api, self.path = server.api, f"/workflows/{workflow_id}"

    def draft(self):
        return self.api.get(f"{self.path}/draft").raise_for_status().json()

    def live(self):
        return self.api.get(self.path).raise_for_status().json()

    def state(self):
        return self.api.get(f"{self.path}/releases").raise_for_status().json()

    def review(self):
        return self.api.get(f"{self.path}/draft/review").raise_for_status().json()

    def versions(self):
        listed = self.api.get(f"{self.path}/versions").json()
        return {each["revision"]: self.api.get(f"{self.path}/versions/{each['revision']}").json() for each in listed}

    def save(self, document, over=None):
        return self.api.put(f"{self.path}/draft", json=document, headers={"if-match": over} if over else {})

    def change(self, node_id=None, **settings):
        """Those of a node, or else the workflow's own. Returns the draft's state."""
        document = self.draft()
        if node_id:
            node = next(node for node in document["nodes"] if node["id"] == node_id)
            node["config"] = (node.get("config") or {}) | settings
        else:
            document |= settings
        return self.save(document).raise_for_status().json()

    def release(self, over=None, **body):
        return self.api.post(f"{self.path}/releases", json=body, headers={"if-match": over} if over else {})


def settings_of(document, node_id):
    return next(node for node in document["nodes"] if node["id"] == node_id).get("config") or {}


def prompt_of(document):
    return settings_of(document, "agent").get("system_prompt")
