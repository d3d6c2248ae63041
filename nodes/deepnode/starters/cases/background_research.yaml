format: 1
cases:
  - name: the researcher writes a report # A test has no server, so the researcher works in the foreground.
    message: Find out when SQLite got its WAL mode, and put the report into /wal.md.
    script:
      - tool_calls: [{name: task, args: {subagent_type: researcher, description: "When did SQLite get WAL? Report to /wal.md"}}]
      - {agent: researcher, tool_calls: [{name: web_search, args: {query: SQLite WAL first release}}]}
      - {agent: researcher, tool_calls: [{name: write_file, args: {file_path: /wal.md, content: "WAL came with 3.7.0, in 2010."}}]}
      - {agent: researcher, text: It came in 2010. The report is /wal.md.}
      - WAL mode came in 2010. See [the report](/wal.md).
    expect:
      answer: ["2010"]
      tools: [task, web_search]
      files: {/wal.md: "2010"}
      max_total_tokens: 1000000
