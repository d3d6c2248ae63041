format: 1
id: assistant
name: Everyday assistant
description: Answers easy messages at once, looks things up when it has to, and remembers what you tell it.
nodes:
  - id: chat
    type: trigger_chat
  - id: model
    type: ai_model
    config: {provider: openai, model: gpt-6-luna}
  - id: calc
    type: calculator
  - id: clock
    type: datetime
  - id: search
    type: web_search
  - id: fetch
    type: fetch_page
  - id: agent
    type: deep_agent
    config:
      system_prompt: >
        You are a helpful everyday assistant. Be brief. Use the calculator for arithmetic, and search for
        anything recent, giving the link. Say so when you do not know. Today is {{ today }}.
      system_prompt_fallback: false
      conversation_memory: true
      enable_triage: true
      enable_todos: true
      memory_files: [/memories/user.md]
edges:
  - {source: chat, target: agent}
  - {source: model, target: agent, label: llm}
  - {source: calc, target: agent, label: tool}
  - {source: clock, target: agent, label: tool}
  - {source: search, target: agent, label: tool}
  - {source: fetch, target: agent, label: tool}
