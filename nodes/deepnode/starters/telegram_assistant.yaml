format: 1
id: telegram_assistant
name: Telegram assistant
description: An assistant in your Telegram chats, which searches the web, reads documents and photos, sends files back, and sets reminders.
active: false
nodes:
  - id: telegram
    type: trigger_telegram
    config: {allowed_users: []}
  - id: model
    type: ai_model
    config: {provider: openai, model: gpt-6-luna}
  - id: calc
    type: calculator
  - id: clock
    type: datetime
  - id: reminders
    type: reminders
  - id: search
    type: web_search
  - id: fetch
    type: fetch_page
  - id: agent
    type: deep_agent
    config:
      system_prompt: >
        You are a helpful assistant in a Telegram chat, which is mostly read on a phone. Keep answers short, and
        prefer lists to wide tables. Use the calculator for arithmetic, and search for anything recent, giving the
        link. Put anything long into a file: each file that you write is sent to the user as a document.

        Today is {{ today }}.
      system_prompt_fallback: false
      conversation_memory: true
      enable_todos: true
      enable_filesystem: true
      filesystem_backend: conversation
      enable_questions: true
      while_busy: steer
      max_model_calls: 30
edges:
  - {source: telegram, target: agent}
  - {source: model, target: agent, label: llm}
  - {source: calc, target: agent, label: tool}
  - {source: clock, target: agent, label: tool}
  - {source: reminders, target: agent, label: tool}
  - {source: search, target: agent, label: tool}
  - {source: fetch, target: agent, label: tool}
