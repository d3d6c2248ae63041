format: 1
cases:
  - name: asks for the data before it calculates
    message: Which month sold best?
    script:
      - tool_calls: [{name: ls, args: {path: /uploads}}]
      - There is no file yet. Please attach the sales figures.
    expect:
      answer: [attach]
      not_tools: [execute]
