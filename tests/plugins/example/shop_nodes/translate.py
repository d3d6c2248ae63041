from typing import Annotated

import httpx
from pydantic import Field

from deepnode import Hint, Look, NodeConfig, NodeSpec, Port, StepResult, Usage, render_setting


class TranslateConfig(NodeConfig):
    url: str = Field(title="URL", description="Where the translation server listens.")
    language: Annotated[str, Hint("template")] = Field("en", title="Language")


def build(config, context):
    async def translate(given, control):
        language = render_setting(config.language, given, node=context.node_id, setting="language")
        paragraphs, translated, used = given.text.split("\n\n"), [], []
        async with httpx.AsyncClient() as client:
            for number, paragraph in enumerate(paragraphs, 1):
                if control.stop.reason:
                    break
                control.progress(f"Translating paragraph {number} of {len(paragraphs)}")
                response = await client.post(config.url, json={"text": paragraph, "to": language})
                answer = response.raise_for_status().json()
                translated.append(answer["text"])
                used.append(Usage(llm_calls=1, total_tokens=answer["tokens"], cost_usd=answer["cost"]))
        return StepResult({"output": "\n\n".join(translated)}, usage=Usage.sum(used))

    return translate


def migrate(settings, version):
    """Version 1 called the language `to`."""
    return {"language": settings.pop("to", "en"), **settings}


SPEC = NodeSpec(
    type="translate",
    kind="step",
    title="Translate",
    description="Translates the text that reaches it.",
    config=TranslateConfig,
    version=2,
    migrate=migrate,
    build=build,
    inputs=(Port("messages", "MESSAGES", "The text.", required=True),),
    outputs=(Port("output", "STRING", "The translation."),),
    look=Look(color="#0ea5e9", icon="language"),
)
