import { useState } from "react";
import { useEditor } from "../editor/store";
import { Button } from "../ui/Button";
import { GoLive } from "./GoLive";

/** For a dialog that hides the bar. It stays in view, and comes without moving the field that is being typed in. */
export function DraftNote({ text }: { text: string }) {
  const differs = useEditor((state) => state.draft?.differs);
  const [isGoingLive, setIsGoingLive] = useState(false);
  return (
    <>
      {differs && (
        <div role="status" className="sticky -bottom-3 rounded-lg border bg-panel text-sm shadow-md">
          <div className="flex items-center gap-3 rounded-lg bg-amber/12 py-1.5 pr-1.5 pl-3">
            <p className="flex-1">
              <b className="font-semibold">Your draft is not live.</b> {text}
            </p>
            <Button look="primary" onClick={() => setIsGoingLive(true)}>
              Go live…
            </Button>
          </div>
        </div>
      )}
      {isGoingLive && <GoLive onClose={() => setIsGoingLive(false)} />}
    </>
  );
}
