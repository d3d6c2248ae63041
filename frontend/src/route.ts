import { useSyncExternalStore } from "react";

export interface Route {
  workflow?: string;
  view?: "runs" | "chat" | "files" | "keys" | "usage";
  run?: string;
}

export function href({ workflow, view, run }: Route): string {
  const parts = workflow ? ["workflows", workflow, view, run] : [view];
  return `#/${parts.flatMap((part) => (part ? encodeURIComponent(part) : [])).join("/")}`;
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
    const [, page, workflow, view, run] = hash.split("/").map(decodeURIComponent);
    if (page === "keys" || page === "usage") return { view: page };
    return { workflow, view: view === "runs" || view === "chat" || view === "files" ? view : undefined, run };
  } catch {
    return {};
  }
}
