import { useSyncExternalStore } from "react";

/** Names one conversation. */
export interface Whose {
  workflow: string;
  user: string;
  chat: string | null;
}

export interface Route {
  workflow?: string;
  view?: "runs" | "tests" | "chat" | "files" | "keys" | "usage" | "inbox";
  /** The run that is selected, or in Tests, the case. */
  run?: string;
  /** The one that is open in the Inbox. */
  conversation?: Whose;
}

const OF_A_WORKFLOW = ["runs", "tests", "chat", "files"] as const;

export function href({ workflow, view, run }: Route): string {
  const parts = workflow ? ["workflows", workflow, view, run] : [view];
  return `#/${parts.flatMap((part) => (part ? encodeURIComponent(part) : [])).join("/")}`;
}

export const inboxHref = ({ workflow, user, chat }: Whose) =>
  `#/inbox/${[workflow, user, ...(chat === null ? [] : [chat])].map(encodeURIComponent).join("/")}`;

export const isSame = (first: Whose, second?: Whose) => !!second && inboxHref(first) === inboxHref(second);

function inInbox([workflow, user, chat]: string[]): Route {
  return { view: "inbox", conversation: workflow && user ? { workflow, user, chat: chat || null } : undefined };
}

export function navigate(route: Route) {
  location.hash = href(route);
}

/** The canvas needs a wide screen, so a phone begins in the chat. */
export const openWorkflowPage = (workflow: string) =>
  navigate({ workflow, view: matchMedia("(width < 900px)").matches ? "chat" : undefined });

function subscribe(onChange: () => void) {
  addEventListener("hashchange", onChange);
  return () => removeEventListener("hashchange", onChange);
}

export function useRoute(): Route {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  try {
    const [, page, ...parts] = hash.split("/").map(decodeURIComponent);
    const [workflow, view, run] = parts;
    if (page === "inbox") return inInbox(parts);
    if (page === "keys" || page === "usage") return { view: page };
    if (page !== "workflows") return {};
    return { workflow, view: OF_A_WORKFLOW.find((each) => each === view), run };
  } catch {
    return {};
  }
}
