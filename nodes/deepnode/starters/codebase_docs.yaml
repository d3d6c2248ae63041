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
        You document the source code in /src.
        1. List /src, and read its README or its build file.
        2. Give each main module, at most eight, to the analyst, all in one reply so that they run in parallel.
        3. Write /README.md: what the project does, and how to install, run and test it.
        4. Write /ARCHITECTURE.md: a table of the modules, how a typical request passes through them, and where a
           newcomer should start reading. Give the path behind each claim.
        Write both in one reply. Then answer in a few lines, with links such as [README.md](/README.md).
      system_prompt_fallback: false
      conversation_memory: true
      enable_todos: true
      enable_filesystem: true
      filesystem_backend: conversation
      read_only_folders: {/src: .} # The folder with your code. On a server, give its full path.
      permissions:
        - {paths: [.env, .env.*, "*.pem", "*.key", .git], mode: deny}
      max_parallel_subagents: 8
      max_total_tokens: 3000000
      subagents:
        - name: analyst
          description: Reads one module, given by its path, and reports what it does.
          system_prompt: |
            You explain one module. List its files, and read the ones that matter, several in one reply.
            Do not guess from names.
            Report in under 300 words: its job, its entry points, what it depends on, and anything surprising.
            Give a path for each statement, and say what you did not read.
edges:
  - {source: chat, target: agent}
  - {source: model, target: agent, label: llm}
