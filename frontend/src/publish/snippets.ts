import { quoted } from "../ui/Snippet";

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
  };
}
