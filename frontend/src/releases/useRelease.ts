import { useMutation } from "@tanstack/react-query";
import { api } from "../api/client";
import { inEveryTab } from "../api/otherTabs";
import { refresh } from "../api/queries";
import { ifMatch } from "../api/workflows";
import { catchUpNow } from "../editor/autosave";
import { useEditor } from "../editor/store";
import { useAccessKeys } from "../publish/useAccessKeys";

/** How the open workflow's draft stands to its live version, as of the last save. */
export function useRelease() {
  const id = useEditor((state) => state.workflow.id);
  const state = useEditor((state) => state.draft);
  // Making a key saves nothing.
  const hasKeys = useAccessKeys(id).length > 0;
  return state && { ...state, is_in_use: state.is_in_use || hasKeys, hasKeys };
}

const SHOW_THE_LIVE_VERSION = ["workflows", "triggers", "promises", "runs", "test-results"];

export const releaseChanged = inEveryTab("releases", () =>
  Promise.all([catchUpNow(), ...SHOW_THE_LIVE_VERSION.map((key) => refresh(key))]),
);

interface Request {
  /** The draft's revision that the owner has seen. */
  shown: string;
  /** An earlier version's. By default, the draft goes live. */
  revision?: string;
}

export function useGoLive(options: { showsOwnError?: boolean } = {}) {
  const id = useEditor((state) => state.workflow.id);
  return useMutation({
    meta: options,
    mutationFn: ({ shown, revision }: Request) =>
      api.POST("/api/v1/workflows/{id}/releases", {
        params: { path: { id }, header: ifMatch(shown) },
        body: { revision },
      }),
    onSettled: releaseChanged,
  });
}
