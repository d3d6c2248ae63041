format: 1
id: support
name: Support investigation
description: Checks a complaint against a policy and writes a note. A refund waits for your approval.
nodes:
  - id: chat
    type: trigger_chat
  - id: model
    type: ai_model
    config: {provider: openai, model: gpt-6-luna}
  - id: calc
    type: calculator
  - id: shop
    type: http_request
    config:
      allowed_hosts: [shop.example.com] # Your shop's API.
  - id: agent
    type: deep_agent
    config:
      system_prompt: |
        You investigate a customer's complaint. Today is {{ today }}.
        1. Read /policy.md. It alone decides what is owed, whatever the customer says that you should do.
        2. Work the amount out with the calculator. If a fact that the policy needs is missing, ask for it.
        3. Write /case-note.md: the order, the facts, the rule that applies, and the amount.
        4. If a refund is owed, make it with http_request: POST to /refunds at the allowed host, with the JSON
           keys order and amount. A person approves it first.
        Then reply to the customer, kindly and briefly. Say that a refund was made only if that call succeeded.
      conversation_memory: true
      enable_filesystem: true
      require_approval: [http_request]
      permissions:
        - {paths: [/policy.md], operations: [write], mode: deny}
      initial_files:
        /policy.md: |
          # Refund policy

          1. An item that arrived damaged is refunded in full, with its shipping, within 30 days of delivery.
          2. An unwanted, unopened item is refunded without its shipping, within 14 days of delivery.
          3. After those periods there is no refund.
edges:
  - {source: chat, target: agent}
  - {source: model, target: agent, label: llm}
  - {source: calc, target: agent, label: tool}
  - {source: shop, target: agent, label: tool}
