format: 1
id: tour
name: Tour
description: A plan, a subagent, an approval and a file. The model is scripted, so it needs no key; all else is real.
nodes:
  - id: chat
    type: trigger_chat
  - id: calc
    type: calculator
  - id: agent
    type: deep_agent
    config:
      system_prompt: You help with plans and budgets. Have your figures checked before you write them down.
      system_prompt_fallback: false
      conversation_memory: true
      enable_todos: true
      enable_filesystem: true
      filesystem_backend: conversation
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
        - delay_seconds: 0.4
          tool_calls:
            - name: write_todos
              args:
                todos:
                  - {content: Work out the cost, status: completed}
                  - {content: Have it checked, status: in_progress}
                  - {content: Write the budget, status: pending}
        - text: A subagent checks that, in a context of its own.
          delay_seconds: 0.3
          tool_calls:
            - name: task
              args: {subagent_type: checker, description: "12 guests at 8.50 each, plus 20 for the site, is 122."}
        - agent: checker
          tool_calls:
            - {name: calculator, args: {expression: (122 - 20) / 12}}
        - agent: checker
          delay_seconds: 0.6
          text: The total of 122 is right.
        - delay_seconds: 0.4
          tool_calls:
            - name: write_todos
              args:
                todos:
                  - {content: Work out the cost, status: completed}
                  - {content: Have it checked, status: completed}
                  - {content: Write the budget, status: in_progress}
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

            My replies were scripted. Wire a real model in my place, and the same agent works on anything you ask.
edges:
  - {source: chat, target: agent}
  - {source: model, target: agent, label: llm}
  - {source: calc, target: agent, label: tool}
