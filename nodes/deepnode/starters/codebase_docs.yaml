format: 1
id: codebase_docs
name: Codebase documentation
description: One analyst reads each module of a folder that it cannot change. Set the agent's root folder first.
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
        You document the source code in your files. You cannot change it.
        1. List the top folders, and read the README or the build file. If there is nothing, say that the agent's
           root folder has to be set to the code, and stop.
        2. Give each main module, at most eight, to the analyst, all in one reply so that they run in parallel.
        3. Reply with the documentation: what the project does, a table of its modules, how a typical request
           passes through them, and where a newcomer should start reading. Give the path behind each claim.
      enable_todos: true
      enable_filesystem: true
      filesystem_backend: filesystem
      filesystem_root_dir: source
      permissions:
        - {paths: [/scratch/**], mode: allow}
        - {paths: [.env, .env.*, "*.pem", "*.key", .git], mode: deny}
        - {paths: ["/**"], operations: [write], mode: deny}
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
