format: 1
cases:
  - name: searches broadly, then narrowly
    message: In which version and year did SQLite get its WAL mode?
    script:
      - tool_calls:
          - {name: reflect, args: {known: Nothing yet., missing: When WAL mode came.}}
          - {name: web_search, args: {query: SQLite write-ahead log}}
      - tool_calls:
          - {name: reflect, args: {known: WAL is a journal mode., missing: The version and year.}}
          - {name: web_search, args: {query: SQLite WAL first release version}}
      - tool_calls: [{name: reflect, args: {known: "3.7.0, in 2010.", missing: Nothing.}}]
      - WAL mode came with SQLite 3.7.0, in 2010.
    expect:
      answer: ["3.7", "2010"]
      tools: [web_search, reflect, reflect]
      max_total_tokens: 500000
