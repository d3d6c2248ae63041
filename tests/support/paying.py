"""A tool with a side effect that a test can count, as a node package."""

PAYING_TOOL = '''
import time
from langchain_core.tools import tool
from deepnode import NodeSpec

@tool
def pay(what: str, seconds: float = 0) -> str:
    """Pays."""
    with open("paid.log", "a") as log:
        log.write(what + "\\n")
    time.sleep(seconds)
    return "paid"

PAY = NodeSpec(type="pay", kind="tool", title="Pay", description="Pays.", build=lambda config, context: pay)
'''
