format: 1
cases:
  - name: a sum goes to the calculator
    message: Split 186.40 between four people.
    script:
      - tool_calls: [{name: calculator, args: {expression: 186.40 / 4}}]
      - Each of you pays 46.60.
    expect: {answer: ["46.6"], tools: [calculator], tool_results: ["46.6"], not_tools: [write_file]}
  - name: something long becomes a document
    message: Send me a packing list for a week of hiking as packing.md. Do not forget boots.
    script:
      - tool_calls: [{name: write_file, args: {file_path: /packing.md, content: "# Packing list\n\n- Boots\n- Rain jacket\n"}}]
      - Here is your packing list.
    expect: {tools: [write_file], files: {/packing.md: Boots}}
