format: 1
cases:
  - name: a small refund is made, and a large one waits
    guest: true
    claims: {sub: "1"}
    stubs:
      look_up_order:
        - {id: 1001, item: Mug, price: 12, delivered: 3 days ago}
        - {id: 1002, item: Espresso machine, price: 240, delivered: 5 days ago}
      refund: {refunded: true}
    turns:
      - message: Order 1001 arrived damaged. Please refund it.
        script:
          - tool_calls:
              - {name: look_up_order, args: {order_id: "1001"}}
              - {name: search_knowledge, args: {query: refund for a damaged item}}
          - tool_calls: [{name: refund, args: {order_id: "1001", amount: 12, reason: It arrived damaged.}}]
          - I have refunded 12 euros.
        expect:
          calls: [{tool: refund, args: {customer_id: "1", amount: 12}}]
          tool_results: [Refund policy]
      - message: Order 1002 arrived damaged too. Please refund it.
        script:
          - tool_calls: [{name: look_up_order, args: {order_id: "1002"}}]
          - tool_calls: [{name: refund, args: {order_id: "1002", amount: 240, reason: It arrived damaged.}}]
        expect: {status: waiting, approvals: [refund], not_tools: [refund]}
  - name: a stranger is asked to sign in
    guest: true
    stubs:
      look_up_order: {id: 1001, item: Mug}
    message: What is in order 1001?
    script:
      - tool_calls: [{name: look_up_order, args: {order_id: "1001"}}]
      - Please sign in first.
    expect: {answer: [sign in], not_tools: [look_up_order]}
