/** Where the canvas keeps unsent input: under the workflow and the user that it goes with, and for its typist alone. */

import { placeOf, type PlacePart } from "../ui/useKept";
import { queryClient } from "./queries";
import type { Run, SignedIn } from "./types";

/** `user` is null for what concerns none. */
export function placeIn(workflow: string, user: string | null, ...parts: PlacePart[]) {
  const typist = queryClient.getQueryData<SignedIn>(["me"]);
  return placeOf(workflow, user, ...parts, `${typist?.role} ${typist?.name}`);
}

export const placeInRun = (run: Run, name: string) => placeIn(run.workflow_id, run.user, name, run.run_id);
