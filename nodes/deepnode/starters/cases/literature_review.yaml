format: 1
cases:
  - name: finds papers, reads each, and synthesises
    message: Review the two papers that began transformers and BERT.
    script:
      - tool_calls: [{name: task, args: {subagent_type: finder, description: Find the first papers on transformers.}}]
      - {agent: finder, tool_calls: [{name: web_search, args: {query: transformer architecture papers}}]}
      - {agent: finder, text: A scripted list of two papers.}
      - tool_calls:
          - {name: task, args: {subagent_type: reader, description: Read the paper for /papers/attention.md}}
          - {name: task, args: {subagent_type: reader, description: Read the paper for /papers/bert.md}}
      - agent: reader
        when: /attention
        tool_calls: [{name: write_file, args: {file_path: /papers/attention.md, content: Scripted notes on its method.}}]
      - {agent: reader, when: /attention, text: The notes are in /papers/attention.md.}
      - agent: reader
        when: /bert
        tool_calls: [{name: write_file, args: {file_path: /papers/bert.md, content: Scripted notes on its method.}}]
      - {agent: reader, when: /bert, text: The notes are in /papers/bert.md.}
      - tool_calls:
          - {name: read_file, args: {file_path: /papers/attention.md}}
          - {name: read_file, args: {file_path: /papers/bert.md}}
      - tool_calls: [{name: write_file, args: {file_path: /review.md, content: "A scripted review.\n\nReferences"}}]
      - tool_calls:
          - name: write_todos
            args:
              todos:
                - {content: Find papers, status: completed}
                - {content: Have them read, status: completed}
                - {content: Write the review, status: completed}
      - The review is written.
    expect:
      tools: [web_search, task, task, task]
      todos_done: true
      files: {/papers/*.md: method, /review.md: References}
      max_total_tokens: 1000000
