import { quoted } from "../ui/Snippet";
import openWebUiHeaders from "./open-webui-headers.json";

export function snippets(workflow: string, key: string): Record<string, string> {
  const [root, json] = [location.origin, JSON.stringify];
  const request = json({ model: workflow, messages: [{ role: "user", content: "Hello" }] });
  const server = { type: "http", url: `${root}/mcp`, headers: { Authorization: `Bearer ${key}` } };
  return {
    curl: [
      `curl ${quoted(`${root}/v1/chat/completions`)}`,
      `-H "Authorization: Bearer ${key}"`,
      '-H "Content-Type: application/json"',
      `-d ${quoted(request)}`,
    ].join(" \\\n  "),
    "OpenAI client": `from openai import OpenAI

client = OpenAI(base_url=${json(`${root}/v1`)}, api_key=${json(key)})
reply = client.chat.completions.create(
    model=${json(workflow)},
    messages=[{"role": "user", "content": "Hello"}],
    extra_headers={"X-Deepnode-Chat": "first"},  # Leave it out to keep no conversation.
)
print(reply.choices[0].message.content)`,
    "MCP client": json({ mcpServers: { [workflow]: server } }, null, 2),
    "Base URL for n8n and Open WebUI": `${root}/v1`,
    "Headers for Open WebUI's connection": json(openWebUiHeaders, null, 2),
    "LibreChat's librechat.yaml": `endpoints:
  custom:
    - name: ${json(workflow)}
      baseURL: ${json(`${root}/v1`)}
      apiKey: ${json(key)}
      models: { default: [${json(workflow)}] }
      titleConvo: false
      headers:
        X-Deepnode-User: "{{LIBRECHAT_USER_ID}}"
        X-LibreChat-Conversation-Id: "{{LIBRECHAT_BODY_CONVERSATIONID}}"
        X-LibreChat-Message-Id: "{{LIBRECHAT_BODY_MESSAGEID}}"`,
  };
}
