import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useUserName } from "../publish/useAccessKeys";
import { navigate } from "../route";
import { Button, IconButton } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { counted } from "../ui/format";
import { Note } from "../ui/Note";
import { withTurns, type Case, type Side } from "./cases";
import { checksOf, KINDS, othersIn } from "./checks";
import { ResultColumn } from "./ResultColumn";
import { textOf } from "./Rows";
import { deleteCase } from "./useCases";
import type { Suite } from "./useSuite";

function checksInWords(shown: Case): string[] {
  return withTurns(shown).turns.flatMap(({ expect }) => [
    ...checksOf(expect).map(({ kind, text, args }) => {
      const given = args.map(([name, value]) => `${name} = ${textOf(value)}`).join(", ");
      return `${KINDS[kind].title}: ${text}${given && ` with ${given}`}`;
    }),
    ...othersIn(expect).map(([key, value]) => `${key}: ${textOf(value)}`),
    ...(expect?.status ? [`It ends as: ${expect.status}`] : []),
  ]);
}

interface Props {
  workflow: string;
  shown: Case;
  suite: Suite;
  onEdit: () => void;
}

export function CaseDetail({ workflow, shown, suite, onEdit }: Props) {
  const [isDeleting, setIsDeleting] = useState(false);
  const userName = useUserName();
  const id = shown.id ?? "";
  const remove = useMutation({
    mutationFn: () => deleteCase(workflow, id),
    onSuccess: () => navigate({ workflow, view: "tests" }),
  });
  const { results, run } = suite;
  const checks = checksInWords(shown);
  const column = (title: string, side: Side) => (
    <ResultColumn title={title} result={results?.cases[id]?.[side]} isRunning={run?.at_work[side] === id} />
  );
  return (
    <div className="mx-auto max-w-5xl space-y-4 p-4 sm:p-6 2xl:max-w-7xl">
      <div className="flex flex-wrap items-start gap-2">
        <div className="min-w-64 flex-1">
          <h2 className="text-lg leading-snug font-semibold wrap-anywhere">{shown.name}</h2>
          <p className="mt-1 text-xs wrap-anywhere text-muted">
            {counted(withTurns(shown).turns.length, "message")} from {shown.guest ? "a guest" : "a member"}
            {shown.made_from && ` · made from a conversation with ${shown.user_name || userName(shown.made_from.user)}`}
          </p>
        </div>
        <Button icon="play" disabled={suite.isBusy} onClick={() => suite.start.mutate({ cases: [id] })}>
          Run this test
        </Button>
        <Button icon="edit" onClick={onEdit}>
          Edit
        </Button>
        <IconButton icon="trash" label="Delete this test" onClick={() => setIsDeleting(true)} />
      </div>
      {shown.note && <Note tone="plain">{shown.note}</Note>}
      {checks.length ? (
        <section>
          <h3 className="heading mb-2">Checks</h3>
          <ul aria-label="Checks" className="list-disc space-y-1 pl-5 text-sm wrap-anywhere">
            {checks.map((check, index) => (
              <li key={index}>{check}</li>
            ))}
          </ul>
        </section>
      ) : (
        <Note tone="warn">Any answer passes this test. Edit it to say what a good one has to do.</Note>
      )}
      {results && (
        <div className={`grid items-start gap-4 ${results.has_draft ? "lg:grid-cols-2" : ""}`}>
          {column(results.has_draft ? "With the draft" : "Result", "draft")}
          {results.has_draft && column("With the live version", "live")}
        </div>
      )}
      {isDeleting && (
        <Confirm
          title={`Delete “${shown.name}”?`}
          description="Its results go with it. This cannot be undone."
          action="Delete"
          onConfirm={remove.mutate}
          onClose={() => setIsDeleting(false)}
        />
      )}
    </div>
  );
}
