format: 1
id: support
name: Shop support
description: Looks up a signed-in customer's orders, and refunds by the shop's policies. A refund over 20 waits for a person.
active: false
limits: {user_daily_messages: 30}
retention_days: 90
nodes:
  - id: chat # Under Publish, make the identity secret with which your site signs its customers in.
    type: trigger_chat
    config:
      title: Support
      greeting: Hello! I can help with your orders, returns and refunds.
      suggestions: ["What have I ordered?", "My order arrived damaged"]
  - id: telegram # Nobody is signed in there, so it explains the policies and fetches a person, and reaches no order.
    type: trigger_telegram
    config: {allow_everyone: true, owners: []}
  - id: model
    type: ai_model
    config: {provider: openai, model: gpt-6-luna}
  - id: policies
    type: knowledge
    label: Policies
    config:
      description: the shop's rules for refunds, returns and shipping
      texts: # Upload your own documents on the canvas, and remove this one. Customers can learn all that they say.
        /refunds.md: |
          # Refund policy

          1. An item that arrived damaged is refunded in full within 30 days of delivery.
          2. An unwanted, unopened item is refunded within 14 days of delivery.
          3. After those periods there is no refund.
  - id: shop
    type: openapi
    label: The shop's API
    config:
      # Put your own API here. It has to refuse an order that is not the customer's, and a refund of more than is left.
      base_url: https://shop.example.com/api
      spec: |
        openapi: 3.1.0
        paths:
          /customers/{customer_id}/orders:
            get: {operationId: list_orders, summary: Lists the customer's orders.}
          /customers/{customer_id}/orders/{order_id}:
            get: {operationId: look_up_order, summary: "Returns one order, with its price and delivery date."}
          /customers/{customer_id}/orders/{order_id}/refunds:
            post:
              operationId: refund
              summary: Refunds an order, or a part of it.
              requestBody:
                required: true
                content:
                  application/json:
                    schema:
                      required: [amount, reason]
                      properties:
                        amount: {type: number, exclusiveMinimum: 0}
                        reason: {type: string}
      operations: [list_orders, look_up_order, refund]
      fixed_arguments: {customer_id: "{{ user.claims.sub }}"}
  - id: agent
    type: deep_agent
    config:
      system_prompt: >
        You help a shop's customer. Today is {{ today }}.

        Look their order up and search the policies in one reply. The policies alone decide what is owed. If a fact that
        one needs is missing, ask for it. If a refund is owed, make it, and say that it was made only if that call succeeded.

        Hand over to a person if the customer asks for one, or if you cannot help. Be kind and brief.
      system_prompt_fallback: false
      conversation_memory: true
      enable_handover: true
      tool_rules:
        - {tool: refund, when: args.amount <= 20, action: allow, per_day: 1}
      require_approval: [refund]
      approver: owner # With auto, a customer who comes through a member key would approve their own refund.
      approval_timeout_hours: 72
      max_model_calls: 15
      max_total_tokens: 150000
edges:
  - {source: chat, target: agent}
  - {source: telegram, target: agent}
  - {source: model, target: agent, label: llm}
  - {source: policies, target: agent, label: tool}
  - {source: shop, target: agent, label: tool}
