"""Connects the `support` starter to the shop over the HTTP API. docs/shop.md takes the same steps on the canvas."""

import httpx
import yaml

from examples.shop.storefront import FOLDER, Shop


def set_up_support(deepnode: httpx.Client, shop: Shop, starter: str) -> str:
    """Returns a staff key."""
    api_url = f"{shop.url}/api"
    credentials = {
        "shop-api": {"provider": "http", "base_url": api_url, "secret": shop.api_key},
        "shop-identity": {"provider": "identity", "secret": shop.identity_secret},
    }
    for name, credential in credentials.items():
        deepnode.put(f"/credentials/{name}", json=credential).raise_for_status()

    workflow = yaml.safe_load(starter)
    settings = {node["id"]: node.setdefault("config", {}) for node in workflow["nodes"]}
    spec = (FOLDER / "openapi.yaml").read_text(encoding="utf-8")
    settings["shop"] |= {"spec": spec, "base_url": api_url, "credential": "shop-api"}
    settings["chat"] |= {"public": True, "allowed_origins": [shop.url], "identity_credential": "shop-identity"}
    deepnode.put("/workflows/support", json=workflow).raise_for_status()

    staff = {"name": "Support desk", "workflow_id": "support", "role": "staff"}
    return str(deepnode.post("/keys", json=staff).raise_for_status().json()["key"])
