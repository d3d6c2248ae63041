format: 1
cases:
  - name: searches before it writes
    message: Write today's briefing. My topic is solar power.
    script:
      - tool_calls: [{name: web_search, args: {query: solar power news}}]
      - Here is today's news on solar power.
    expect: {answer: [olar], tools: [web_search], max_total_tokens: 500000}
