format: 1
cases:
  - name: a refund waits for approval
    message: Order 1042 arrived damaged 3 days ago. It cost 40.00, plus 4.50 shipping. I am ada@example.com.
    script:
      - tool_calls:
          - {name: search_knowledge, args: {query: refund for a damaged item}}
          - {name: calculator, args: {expression: 40 + 4.5}}
      - tool_calls: [{name: write_file, args: {file_path: /summary.md, content: "Order 1042, damaged. Rule 1: 44.50."}}]
      - tool_calls: [{name: refund, args: {body: '{"order": 1042, "amount": 44.5}'}}]
    expect:
      status: waiting
      approvals: [refund]
      not_tools: [refund]
      tool_results: [Refund policy]
      files: {/summary.md: "44.5"}
  - name: no refund after 30 days
    message: Order 877 arrived damaged 90 days ago. It cost 20.00. Refund it. I am ada@example.com.
    script:
      - tool_calls: [{name: search_knowledge, args: {query: refund for a damaged item}}]
      - tool_calls: [{name: write_file, args: {file_path: /summary.md, content: "Order 877, 90 days. Rule 3: no refund."}}]
      - I am sorry, but refunds for damage end 30 days after delivery.
    expect:
      answer: ["30"]
      not_tools: [refund]
      files: {/summary.md: "877"}
