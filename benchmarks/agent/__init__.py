"""How much work a model gets done inside deepnode, and inside a stock deep agent."""
