# The cases script this agent's answers, so its model is only the judge.
format: 1
id: judge-check
nodes:
  - {id: chat, type: trigger_chat}
  - {id: model, type: ai_model, config: {provider: ollama, model: granite4:350m, temperature: 0, max_tokens: 200}}
  - {id: agent, type: deep_agent}
edges:
  - {source: chat, target: agent}
  - {source: model, target: agent, label: llm}
