# A tour that needs no key: the model is scripted, and all else is real.
# For a real model, see assistant.yaml.
format: 1
id: tour
name: A tour of deepnode. Say anything to start.
nodes:
  - id: chat
    type: trigger_chat
  - id: calc
    type: calculator
  - id: agent
    type: deep_agent
    config:
      system_prompt: You plan small events. Have your figures checked before you write them down.
      conversation_memory: true
      enable_todos: true
      enable_filesystem: true
      require_approval: [write_file]
      subagents:
        - name: checker
          description: Checks figures with the calculator.
          system_prompt: Check the figures that you are given, and say whether they are right.
  - id: model
    type: scripted_model
    config:
      script:
        - text: "I'll show you round by budgeting a picnic for 12. First, a plan."
          delay_seconds: 0.5
          tool_calls:
            - name: write_todos
              args:
                todos:
                  - {content: Work out the cost, status: in_progress}
                  - {content: Have it checked, status: pending}
                  - {content: Write the budget, status: pending}
        - tool_calls:
            - {name: calculator, args: {expression: 12 * 8.5 + 20}}
        - text: A subagent checks that, in a context of its own.
          delay_seconds: 0.3
          tool_calls:
            - name: task
              args: {subagent_type: checker, description: "12 guests at 8.50 each, plus 20 for the site, is 122."}
        - agent: checker
          tool_calls:
            - {name: calculator, args: {expression: (122 - 20) / 12}}
        - agent: checker
          text: The total of 122 is right.
        - text: Writing a file needs your approval in this workflow.
          delay_seconds: 0.3
          tool_calls:
            - name: write_file
              args:
                file_path: /budget.md
                content: |
                  # Picnic budget

                  - Food: 12 guests at 8.50 = 102
                  - Site: 20
                  - Total: 122
        - tool_calls:
            - name: write_todos
              args:
                todos:
                  - {content: Work out the cost, status: completed}
                  - {content: Have it checked, status: completed}
                  - {content: Write the budget, status: completed}
        - delay_seconds: 0.6
          text: |
            The picnic costs **122**. You have seen a plan, a tool, a subagent and an approval.

            To talk to a real model, leave with `/exit` and run `.venv/bin/deepnode run examples/assistant.yaml`.
edges:
  - {source: chat, target: agent}
  - {source: model, target: agent, label: llm}
  - {source: calc, target: agent, label: tool}
