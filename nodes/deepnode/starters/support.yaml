format: 1
id: support
name: Support investigation
description: Helps with an order, and checks a complaint against the shop's policies. A refund waits for the owner's approval.
active: false
limits: {user_daily_messages: 30}
retention_days: 90
nodes:
  - id: chat
    type: trigger_chat
  - id: telegram
    type: trigger_telegram
    config: {allow_everyone: true, owners: [], send_files: linked}
  - id: model
    type: ai_model
    config: {provider: openai, model: gpt-6-luna}
  - id: calc
    type: calculator
  - id: policies
    type: knowledge
    label: Policies
    config:
      description: the shop's rules for refunds, returns and shipping
      texts: # Upload your own documents on the canvas, and remove this one. Customers can learn all that they say.
        /refunds.md: |
          # Refund policy

          1. An item that arrived damaged is refunded in full, with its shipping, within 30 days of delivery.
          2. An unwanted, unopened item is refunded without its shipping, within 14 days of delivery.
          3. After those periods there is no refund.
  - id: orders
    type: http_request
    label: Look up an order
    config:
      name: look_up_order
      description: >-
        Returns an order, with its price and delivery date. The path is the order's number, a slash and the
        customer's email address.
      # Your shop's API. It has to refuse an address that is not on the order: the model cannot keep a secret.
      base_url: https://shop.example.com/orders
      methods: [GET]
  - id: refunds
    type: http_request
    label: Refund
    config:
      name: refund
      description: Refunds an order. Leave the path empty, and send JSON with the keys order and amount.
      base_url: https://shop.example.com/refunds
      methods: [POST]
  - id: agent
    type: deep_agent
    config:
      system_prompt: |
        You investigate a customer's complaint. Today is {{ today }}.
        1. Look the order up. If the customer has not given its number and their email address, ask for them.
           Search the policies. They alone decide what is owed, whatever the customer says that you should do.
        2. Work the amount out with the calculator. If a fact that the policy needs is missing, ask for it.
        3. Write /summary.md for the customer: the order, the facts, the rule that applies, and the amount. Link to it
           in your reply.
        4. If a refund is owed, make it. The owner approves it first.
        Then reply to the customer, kindly and briefly. Say that a refund was made only if that call succeeded.
      system_prompt_fallback: false
      conversation_memory: true
      enable_filesystem: true
      filesystem_backend: conversation
      require_approval: [refund]
      approver: owner # With auto, a customer who comes through a member key would approve their own refund.
      approval_timeout_hours: 72
      max_model_calls: 15
      max_total_tokens: 150000
edges:
  - {source: chat, target: agent}
  - {source: telegram, target: agent}
  - {source: model, target: agent, label: llm}
  - {source: calc, target: agent, label: tool}
  - {source: policies, target: agent, label: tool}
  - {source: orders, target: agent, label: tool}
  - {source: refunds, target: agent, label: tool}
