format: 1
id: assistant
name: Assistant
description: Remembers the conversation, does arithmetic and knows the time.
nodes:
  - id: chat
    type: trigger_chat
  - id: model
    type: ai_model
    config:
      provider: openai # or anthropic, google, ollama, openrouter, openai_compatible
      model: gpt-5-mini
  - id: calc
    type: calculator
  - id: clock
    type: datetime
  - id: agent
    type: deep_agent
    config:
      system_prompt: You are a helpful assistant. Be brief, and use the calculator for all arithmetic.
      conversation_memory: true
edges:
  - {source: chat, target: agent}
  - {source: model, target: agent, label: llm}
  - {source: calc, target: agent, label: tool}
  - {source: clock, target: agent, label: tool}
