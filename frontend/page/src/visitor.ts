/** Who the visitor is. On the owner's site, the script that embeds the chat says so. */

interface Introduction {
  secret: string;
  /** Null for somebody who has not signed in. */
  token: string | null;
}

export const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(20)), (byte) => byte.toString(16).padStart(2, "0")).join("");

// Browsers show the chat only inside the sites that its owner has listed, so the parent is one of those.
const site = parent === window ? null : new URLSearchParams(location.search).get("site");

/** Whoever has the secret has the anonymous conversation. */
let secret = "";
let token: string | null = null;
let notify: () => void = () => undefined;

function keptSecret(offered: string): string {
  const key = `deepnode.visitor.${location.pathname}`;
  try {
    localStorage.setItem(key, localStorage.getItem(key) ?? offered);
    return localStorage.getItem(key) ?? offered;
  } catch {
    return offered;
  }
}

/** Only the server can check a token. This just tells a renewed one from another person's. */
function subjectOf(given: string): string {
  try {
    const claims = atob((given.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/"));
    return String((JSON.parse(claims) as { sub?: unknown }).sub);
  } catch {
    return "";
  }
}

/** It changes when somebody else sits at the chat. */
export const visitorName = () => (token === null ? secret : `${location.pathname} ${subjectOf(token)}`);

export const visitorHeaders = (): Record<string, string> =>
  token === null ? { "x-visitor": secret } : { "x-deepnode-identity": token };

/** Calls `onChange` once the visitor is known, and whenever the site names them again. */
export function followVisitor(onChange: () => void) {
  function meet(introduction: Introduction) {
    secret ||= keptSecret(introduction.secret);
    token = introduction.token;
    onChange();
    notify();
  }
  if (!site) return meet({ secret: randomId(), token: null });
  addEventListener("message", ({ source, origin, data }: MessageEvent<Partial<Introduction> | undefined>) => {
    if (source === parent && origin === site && data?.secret) meet(data as Introduction);
  });
  parent.postMessage("deepnode:who", site);
}

const RENEWAL_MS = 10_000;
let renewal: Promise<void> | undefined;

/** Asks the site for a fresh token in place of one that was refused. Resolves to whether there is one. */
export async function renewToken(refused: Record<string, string>): Promise<boolean> {
  const [person, isStill] = [visitorName(), () => token === refused["x-deepnode-identity"]];
  if (!site || token === null) return false;
  if (isStill()) {
    renewal ??= new Promise<void>((resolve) => {
      notify = resolve;
      setTimeout(resolve, RENEWAL_MS);
      parent.postMessage("deepnode:who", site);
    }).then(() => (renewal = undefined));
    await renewal;
  }
  // One person's request is never sent again as another's.
  return !isStill() && visitorName() === person;
}
