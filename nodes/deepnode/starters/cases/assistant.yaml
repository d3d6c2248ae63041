format: 1
cases:
  - name: a greeting takes no tools
    message: Good morning!
    script:
      - {purpose: triage, text: DIRECT 3}
      - Good morning! How can I help?
    expect: {lane: DIRECT, not_tools: [web_search, calculator], max_model_calls: 2, max_total_tokens: 10000}
  - name: a sum takes one round
    message: What is 17.5% of 2,340?
    script:
      - {purpose: triage, text: TOOL 3}
      - tool_calls: [{name: calculator, args: {expression: 0.175 * 2340}}]
      - It is 409.5.
    expect: {lane: TOOL, answer: ["409.5"], tools: [calculator], tool_results: ["409.5"], max_model_calls: 3}
  - name: a preference is written down
    message: Please remember that I am vegetarian.
    script:
      - tool_calls: [{name: edit_file, args: {file_path: /memories/user.md, old_string: "", new_string: Vegetarian.}}]
      - I will remember that.
    expect: {lane: DEEP_RESEARCH, tools: [edit_file]}
