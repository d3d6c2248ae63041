format: 1
cases:
  - name: writes a function and has it reviewed
    message: Write add(a, b) in add.py.
    script:
      - tool_calls: [{name: write_file, args: {file_path: /add.py, content: "def add(a, b):\n    return a - b\n"}}]
      - tool_calls: [{name: task, args: {subagent_type: reviewer, description: /add.py should add two numbers.}}]
      - {agent: reviewer, tool_calls: [{name: read_file, args: {file_path: /add.py}}]}
      - {agent: reviewer, text: "Line 2 subtracts: add(1, 1) gives 0."}
      - tool_calls: [{name: edit_file, args: {file_path: /add.py, old_string: a - b, new_string: a + b}}]
      - tool_calls:
          - name: write_todos
            args:
              todos:
                - {content: Write add.py, status: completed}
                - {content: Have it reviewed, status: completed}
      - I wrote add.py, and fixed what the review found.
    expect:
      tools: [write_file, task, read_file]
      todos_done: true
      files: {/add.py: a + b}
      max_total_tokens: 250000
