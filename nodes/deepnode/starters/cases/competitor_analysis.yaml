format: 1
cases:
  - name: compares two companies from their notes
    message: Compare the pricing of Notion and Obsidian.
    script:
      - tool_calls:
          - {name: task, args: {subagent_type: researcher, description: "Notion: pricing. Notes to /notes/notion.md"}}
          - {name: task, args: {subagent_type: researcher, description: "Obsidian: pricing. Notes to /notes/obsidian.md"}}
      - {agent: researcher, when: Notion, tool_calls: [{name: web_search, args: {query: Notion pricing}}]}
      - agent: researcher
        when: Notion
        tool_calls: [{name: write_file, args: {file_path: /notes/notion.md, content: Scripted notes on Notion.}}]
      - {agent: researcher, when: Notion, text: The notes are in /notes/notion.md.}
      - {agent: researcher, when: Obsidian, tool_calls: [{name: web_search, args: {query: Obsidian pricing}}]}
      - agent: researcher
        when: Obsidian
        tool_calls: [{name: write_file, args: {file_path: /notes/obsidian.md, content: Scripted notes on Obsidian.}}]
      - {agent: researcher, when: Obsidian, text: The notes are in /notes/obsidian.md.}
      - tool_calls:
          - {name: read_file, args: {file_path: /notes/notion.md}}
          - {name: read_file, args: {file_path: /notes/obsidian.md}}
      - tool_calls: [{name: write_file, args: {file_path: /memo.md, content: A scripted memo on Notion and Obsidian.}}]
      - tool_calls:
          - name: write_todos
            args:
              todos:
                - {content: Research each company, status: completed}
                - {content: Write the memo, status: completed}
      - The memo compares Notion and Obsidian.
    expect:
      answer: [Notion, Obsidian]
      tools: [task, task, web_search, web_search]
      todos_done: true
      files: {/notes/*otion*: Notion, /notes/*bsidian*: Obsidian, /memo.md: Obsidian}
      max_total_tokens: 1000000
