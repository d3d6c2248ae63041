format: 1
id: codebase_docs
name: Codebase documentation
description: Writes README.md and ARCHITECTURE.md for a folder of code that it cannot change. Set that folder first.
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
        You document the source code in /src. You cannot change it.
        If /src is empty, say that the agent's read-only folder has to be set to the code, and stop.
        1. List /src, and read its README or its build file.
        2. Give each main module, at most eight, to the analyst, all in one reply so that they run in parallel.
        3. Write /README.md: what the project does, and how to install, run and test it.
        4. Write /ARCHITECTURE.md: a table of the modules, how a typical request passes through them, and where a
           newcomer should start reading. Give the path behind each claim.
        Then reply in a few lines, with links such as [README.md](/README.md).
      system_prompt_fallback: false
      conversation_memory: true
      enable_todos: true
      enable_filesystem: true
      filesystem_backend: conversation
      read_only_folders: {/src: .} # The folder with your code.
      permissions:
        - {paths: [.env, .env.*, "*.pem", "*.key", .git], mode: deny}
      max_total_tokens: 3000000
      subagents:
        - name: analyst
          description: Reads one module, given by its path, and reports what it does.
          system_prompt: |
            You explain one module. List its files, and read the ones that matter; do not guess from names.
            Report in under 300 words: its job, its entry points, what it depends on, and anything surprising.
            Give a path for each statement, and say what you did not read.
edges:
  - {source: chat, target: agent}
  - {source: model, target: agent, label: llm}
