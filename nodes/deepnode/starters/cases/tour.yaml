format: 1
cases:
  - name: shows a plan, a subagent, an approval and a file
    message: Budget a picnic for 12.
    decision: approve
    expect:
      answer: ["122"]
      tools: [calculator, task]
      approvals: [write_file]
      todos_done: true
      files: {/budget.md: "Total: 122"}
