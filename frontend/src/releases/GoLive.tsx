import { useQuery } from "@tanstack/react-query";
import { api, ApiError, data } from "../api/client";
import type { components } from "../api/generated";
import { useNodeTypes } from "../api/queries";
import type { Workflow } from "../api/types";
import { TestsBeforeRelease } from "../cases/TestsBeforeRelease";
import { catchUpNow, saveNow } from "../editor/autosave";
import { changesBetween } from "../editor/changes";
import { problemWithPlace } from "../editor/names";
import { useWorkflow } from "../editor/store";
import { chatOf } from "../publish/public";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { visible } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Note } from "../ui/Note";
import { toast } from "../ui/Toasts";
import { Changes } from "./Changes";
import { useGoLive, useRelease } from "./useRelease";

type Review = components["schemas"]["Review"];

const isPublic = (workflow: Workflow) => !!chatOf(workflow)?.config?.public;

export function GoLive({ onClose }: { onClose: () => void }) {
  const { id } = useWorkflow();
  const review = useQuery({
    queryKey: ["review", id],
    queryFn: async () => {
      await saveNow();
      await catchUpNow();
      return data(api.GET("/api/v1/workflows/{id}/draft/review", { params: { path: { id } } }));
    },
    gcTime: 0,
    // What goes live is what was shown, so that must not change under the owner's eyes.
    staleTime: Infinity,
  });
  const goLive = useGoLive({ showsOwnError: true });
  const isStale = goLive.error instanceof ApiError && goLive.error.status === 412;

  function release(shown: string) {
    const onSuccess = () => {
      toast("It is live.");
      onClose();
    };
    goLive.mutate({ shown }, { onSuccess, onError: () => void review.refetch() });
  }

  return (
    <Dialog
      wide
      title="Go live"
      description="Every new message gets this draft. Runs that are under way finish as they began."
      onClose={onClose}
    >
      {review.error && <Note tone="bad">{review.error.message}</Note>}
      {review.isPending && <Icon name="spinner" className="text-muted" />}
      {review.data && <Findings review={review.data} />}
      {review.data?.problems.length === 0 && <TestsBeforeRelease onLeave={onClose} />}
      {goLive.error && (
        <Note tone="bad">
          {isStale
            ? "Nothing went live, because the workflow was changed elsewhere. Look at it again as it is now."
            : goLive.error.message}
        </Note>
      )}
      <div className="flex justify-end gap-2">
        <Button onClick={onClose}>Cancel</Button>
        <Button
          look="primary"
          busy={goLive.isPending}
          disabled={review.isFetching || !review.data || review.data.problems.length > 0}
          onClick={() => review.data && release(review.data.revision)}
        >
          Go live
        </Button>
      </div>
    </Dialog>
  );
}

function Findings({ review }: { review: Review }) {
  const types = useNodeTypes();
  const { live, draft, problems } = review;
  return (
    <>
      <Listed
        tone="bad"
        title="It cannot go live until this is mended"
        items={problems.map((problem) => problemWithPlace(problem, draft, types))}
      />
      {useRelease()?.is_overtaken && (
        <Note tone="warn">
          The live version was replaced after this draft was begun. Going live also undoes those changes, which are
          among the ones below.
        </Note>
      )}
      {isPublic(live) !== isPublic(draft) && (
        <Note tone="warn">This switches the public page {isPublic(draft) ? "on" : "off"}.</Note>
      )}
      <Listed tone="warn" title="No longer promised" items={review.lost_promises} />
      <Listed tone="plain" title="Newly promised" items={review.new_promises} />
      <section className="space-y-2">
        <h3 className="heading">What changes</h3>
        <Changes changes={changesBetween(live, draft, types)} none="No setting, node or connection." />
      </section>
    </>
  );
}

function Listed({ tone, title, items }: { tone: "bad" | "warn" | "plain"; title: string; items: string[] }) {
  if (!items.length) return null;
  return (
    <Note tone={tone}>
      <p className="font-semibold">{title}</p>
      <ul aria-label={title} className="mt-1 space-y-1">
        {items.map((item, index) => (
          <li key={index}>{visible(item)}</li>
        ))}
      </ul>
    </Note>
  );
}
