/** What a site adds so that the chat knows who is signed in. The browser tests run these. */
export const SIGNING = {
  "Sign a token in Python": `import os
import time

import jwt  # pip install pyjwt


def chat_token(customer_id, name):
    claims = {"sub": str(customer_id), "name": name, "exp": int(time.time()) + 3600}
    return jwt.encode(claims, os.environ["DEEPNODE_IDENTITY_SECRET"], algorithm="HS256")`,

  "Sign a token in JavaScript": `import { createHmac } from "node:crypto";

const encode = (part) => Buffer.from(JSON.stringify(part)).toString("base64url");

export function chatToken(customerId, name) {
  const claims = { sub: String(customerId), name, exp: Math.floor(Date.now() / 1000) + 3600 };
  const text = \`\${encode({ alg: "HS256", typ: "JWT" })}.\${encode(claims)}\`;
  const signature = createHmac("sha256", process.env.DEEPNODE_IDENTITY_SECRET).update(text);
  return \`\${text}.\${signature.digest("base64url")}\`;
}`,
};

export const identifying = (pageUrl: string) => `<script src="${pageUrl}/embed.js"></script>
<script>
  // Your own route, which answers a signed-in customer with their token.
  deepnode.identify(() => fetch("/chat-token").then((reply) => reply.text()));
</script>`;
