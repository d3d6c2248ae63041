import { useSyncExternalStore } from "react";

export interface Route {
  workflow?: string;
  view?: "runs";
  run?: string;
}

export function href({ workflow, view, run }: Route): string {
  const parts = workflow ? ["workflows", workflow, view, run] : [];
  return `#/${parts.flatMap((part) => (part ? encodeURIComponent(part) : [])).join("/")}`;
}

export function navigate(route: Route) {
  location.hash = href(route);
}

function subscribe(onChange: () => void) {
  addEventListener("hashchange", onChange);
  return () => removeEventListener("hashchange", onChange);
}

export function useRoute(): Route {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  try {
    const [, , workflow, view, run] = hash.split("/").map(decodeURIComponent);
    return { workflow, view: view === "runs" ? view : undefined, run };
  } catch {
    return {};
  }
}
