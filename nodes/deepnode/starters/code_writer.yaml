format: 1
id: code_writer
name: Code writer
description: Plans, writes a program as files, and has a subagent review it.
nodes:
  - id: chat
    type: trigger_chat
  - id: model
    type: ai_model
    config: {provider: openai, model: gpt-6-luna}
  - id: agent
    type: deep_agent
    config:
      system_prompt: |
        You write small, complete programs as files, with their tests, all in one reply.
        When they are written, have the reviewer read them, and fix each real fault that it finds.
        You cannot run code, so never say that something was tested. End with how to run it.
      system_prompt_fallback: false
      conversation_memory: true
      enable_todos: true
      enable_filesystem: true
      filesystem_backend: conversation
      max_total_tokens: 1000000
      subagents:
        - name: reviewer
          description: Reviews code. Give it the paths of the files, and what they should do.
          system_prompt: |
            You review code, and change none of it. Read every file that you are given, all in one reply.
            Report each fault with its file, its line and an input that shows it. If there is none, say so.
  - id: reply
    type: reply
    config:
      text: |
        {{ agent.output }}

        Files: {{ agent.files | join(', ') or 'none' }}
edges:
  - {source: chat, target: agent}
  - {source: model, target: agent, label: llm}
  - {source: agent, target: reply}
