from typing import Annotated

import httpx
from pydantic import Field

from deepnode import Hint, NodeConfig, NodeSpec, Service

WAREHOUSE = Service("warehouse", "https://warehouse.example.com", key_variable="WAREHOUSE_KEY")


class StockConfig(NodeConfig):
    credential: Annotated[str, Hint("service_credential")] = Field("", title="Key")


def build(config, context):
    from langchain_core.tools import tool

    warehouse = context.credential(config.credential, WAREHOUSE)

    @tool
    async def count_stock(item: str) -> str:
        """Says how many of an item are in stock."""
        async with httpx.AsyncClient(headers={"authorization": f"Bearer {warehouse.key}"}) as client:
            response = await client.get(f"{warehouse.root}/stock", params={"item": item})
        return response.raise_for_status().text

    count_stock.metadata = {"read_only": True}
    return count_stock


SPEC = NodeSpec(
    type="stock",
    kind="tool",
    title="Stock",
    description="Gives the agent `count_stock(item)`.",
    config=StockConfig,
    service=WAREHOUSE,
    build=build,
    tool_names=lambda config: ["count_stock"],
)
