import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api } from "../api/client";
import { ifMatch, type DraftState } from "../api/workflows";
import { saveNow, useSaving } from "../editor/autosave";
import { edit, useEditor } from "../editor/store";
import { useCheck } from "../editor/useCheck";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { formatTime } from "../ui/format";
import { toast } from "../ui/Toasts";
import { GoLive } from "./GoLive";
import { releaseChanged, useGoLive, useRelease } from "./useRelease";

const LIVE = { title: "Live.", text: "People get what you see here. A change stays a draft until you go live." };
const DOWN = { title: "Live, with problems.", text: "It cannot answer anyone until you mend them and go live." };
const DRAFT = { title: "This draft is not live.", text: "Only your own chat here runs it." };
const OVERTAKEN = { ...DRAFT, text: "The live version was replaced elsewhere after you began it." };
const PAUSED = { title: "Paused.", text: "Nothing gets in but your own chat here." };
const SMALL = "text-xs max-sm:px-2";

/** It is there for as long as the workflow is in use, so that the first edit does not move the canvas. */
export function DraftBar() {
  const release = useRelease();
  const isPaused = !!useEditor((state) => state.workflow.paused);
  const saving = useSaving(({ state }) => state);
  const hasProblems = useCheck().problems.length > 0;
  const [dialog, setDialog] = useState<"live" | "discard">();
  if (!release || saving === "deleted") return null;
  if (!(release.is_in_use || release.differs || isPaused || dialog)) return null;

  const ofDraft = release.differs ? [release.is_overtaken ? OVERTAKEN : DRAFT] : [];
  const warnings = [
    ...(isPaused ? [PAUSED] : []),
    ...ofDraft,
    ...(!release.differs && saving === "saved" && hasProblems ? [DOWN] : []),
  ];
  const close = () => setDialog(undefined);
  return (
    <section
      aria-label="Draft"
      className={`flex min-h-10 shrink-0 flex-wrap items-center justify-end gap-x-1.5 gap-y-1 border-b py-1 pr-2.5 pl-4 text-sm ${warnings.length ? "bg-amber/12" : "bg-panel"}`}
    >
      <p className="flex min-w-0 flex-1 basis-64 items-center gap-2.5">
        <span className={`size-2 shrink-0 rounded-full ${warnings.length ? "bg-amber" : "bg-good"}`} />
        <span>
          {(warnings.length ? warnings : [LIVE]).map(({ title, text }) => (
            <span key={title}>
              <b className="font-semibold">{title}</b> {text}{" "}
            </span>
          ))}
        </span>
      </p>
      <div className="flex flex-wrap justify-end gap-1 sm:gap-1.5">
        {release.differs && (
          <>
            <Button className={SMALL} onClick={() => setDialog("discard")}>
              Discard draft
            </Button>
            <Button look="primary" className={SMALL} onClick={() => setDialog("live")}>
              Go live…
            </Button>
          </>
        )}
        {release.previous && <GoBack previous={release.previous} />}
        <Button
          icon={isPaused ? "play" : "pause"}
          className={SMALL}
          title="A pause closes every way in: the public page, keys and triggers."
          onClick={() => edit((before) => ({ ...before, paused: isPaused ? undefined : true }))}
        >
          {isPaused ? "End the pause" : "Pause"}
        </Button>
      </div>
      {dialog === "live" && <GoLive onClose={close} />}
      <Discard isAsked={dialog === "discard"} onClose={close} />
    </section>
  );
}

async function savedRevision(): Promise<string> {
  await saveNow();
  return useEditor.getState().draft?.revision ?? "";
}

function GoBack({ previous }: { previous: NonNullable<DraftState["previous"]> }) {
  const goLive = useGoLive();
  const until = formatTime(previous.live_until ?? previous.saved_at);
  const goBack = useMutation({
    mutationFn: async () => goLive.mutateAsync({ shown: await savedRevision(), revision: previous.revision }),
    onSuccess: () => toast("The version before is live again. What is on the canvas stays, as your draft."),
  });
  return (
    <Button
      icon="undo"
      className={SMALL}
      title={`Makes the version before this one live again. It was live until ${until}.`}
      busy={goBack.isPending}
      onClick={() => goBack.mutate()}
    >
      Go back
    </Button>
  );
}

function Discard({ isAsked, onClose }: { isAsked: boolean; onClose: () => void }) {
  const id = useEditor((state) => state.workflow.id);
  const discard = useMutation({
    mutationFn: async () => {
      const params = { path: { id }, header: ifMatch(await savedRevision()) };
      await api.DELETE("/api/v1/workflows/{id}/draft", { params });
    },
    onSettled: releaseChanged,
  });
  return (
    isAsked && (
      <Confirm
        title="Discard this draft?"
        description="The canvas shows the live version again. The draft stays under Versions."
        action="Discard"
        onConfirm={() => discard.mutate()}
        onClose={onClose}
      />
    )
  );
}
