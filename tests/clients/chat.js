// Holds one conversation with the client that is named, and prints each reply or error. No client gets a setting.
const [name, mode, ...texts] = process.argv.slice(2);
const [model, streams] = ["helper", mode === "streamed"];

async function joined(stream, textOf) {
  let text = "";
  for await (const each of stream) text += textOf(each) ?? "";
  return text;
}

async function langchain(settings) {
  const { ChatOpenAI } = await import("@langchain/openai");
  const [chat, history] = [new ChatOpenAI({ model, ...settings }), []];
  return async (content) => {
    const messages = [...history, { role: "user", content }];
    let reply;
    if (streams) for await (const chunk of await chat.stream(messages)) reply = reply?.concat(chunk) ?? chunk;
    else reply = await chat.invoke(messages);
    history.push(messages.at(-1), reply);
    return reply.text;
  };
}

const CLIENTS = {
  langchain: () => langchain({}),
  "langchain as in n8n": () => langchain({ useResponsesApi: true }),

  async "ai sdk"() {
    const [{ openai }, { generateText, streamText }] = [await import("@ai-sdk/openai"), await import("ai")];
    const history = [];
    return async (content) => {
      const request = { model: openai(model), messages: [...history, { role: "user", content }] };
      const result = streams ? streamText(request) : await generateText(request);
      for await (const part of result.fullStream ?? []) if (part.type === "error") throw part.error.error ?? part.error;
      history.push(request.messages.at(-1), ...(await result.response).messages);
      return result.text;
    };
  },

  async openai() {
    const client = new (await import("openai")).default();
    let previous;
    return async (input) => {
      const request = { model, input, previous_response_id: previous?.id };
      if (!streams) return (previous = await client.responses.create(request)).output_text;
      const stream = client.responses.stream(request);
      const text = await joined(stream, (event) => (event.type === "response.output_text.delta" ? event.delta : ""));
      previous = await stream.finalResponse();
      return text;
    };
  },
};

const say = await CLIENTS[name]();
const replies = [];
for (const text of texts) replies.push(await say(text).catch((error) => `Error: ${error.message}`));
console.log(JSON.stringify(replies));
