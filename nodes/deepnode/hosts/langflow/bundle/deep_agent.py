# Every saved flow holds a copy of this file, so the names in it can never change.
from deepnode.hosts.langflow.component import DeepAgentBaseComponent


class DeepAgentComponent(DeepAgentBaseComponent):
    name = "DeepAgent"
