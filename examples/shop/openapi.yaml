openapi: 3.1.0
info: {title: The example shop, version: "1"}
servers: [{url: /api}]
security: [{key: []}]
paths:
  /customers/{customer_id}/orders:
    parameters:
      - $ref: "#/components/parameters/customer_id"
    get:
      operationId: list_orders
      summary: Lists the customer's orders.
      responses:
        "200": {description: The orders.}
  /customers/{customer_id}/orders/{order_id}:
    parameters:
      - $ref: "#/components/parameters/customer_id"
      - $ref: "#/components/parameters/order_id"
    get:
      operationId: look_up_order
      summary: Returns one order, with its price, its delivery date and what has been refunded.
      responses:
        "200": {description: The order.}
        "404": {description: The customer has no such order.}
  /customers/{customer_id}/orders/{order_id}/refunds:
    parameters:
      - $ref: "#/components/parameters/customer_id"
      - $ref: "#/components/parameters/order_id"
    post:
      operationId: refund
      summary: Refunds an order, or a part of it.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [amount, reason]
              properties:
                amount: {type: number, exclusiveMinimum: 0, description: In euros.}
                reason: {type: string}
      responses:
        "200": {description: "The order, after the refund."}
        "404": {description: The customer has no such order.}
        "409": {description: Less than that is left to refund.}
components:
  securitySchemes:
    key: {type: http, scheme: bearer}
  parameters:
    customer_id: {name: customer_id, in: path, required: true, schema: {type: string}}
    order_id: {name: order_id, in: path, required: true, schema: {type: integer}}
