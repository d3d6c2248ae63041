format: 1
id: shop
active: true
nodes:
  - {id: texts, type: texts, config: {credential: texts, allowed_users: ["+15550100"]}}
  - {id: model, type: ai_model, config: {model: gpt-6-luna}}
  - {id: stock, type: stock, config: {credential: warehouse}}
  - {id: agent, type: deep_agent}
  - {id: translate, type: translate, version: 2, config: {url: "http://localhost:5000/translate", language: fr}}
edges:
  - {source: texts, target: agent}
  - {source: model, target: agent, label: llm}
  - {source: stock, target: agent, label: tool}
  - {source: agent, target: translate}
