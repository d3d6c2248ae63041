import { useNodeTypes } from "../api/queries";
import type { Run } from "../api/types";
import { nodeById, sourcesOf, titleOf } from "../editor/graph";
import { problemWithPlace } from "../editor/names";
import { showSettings, useWorkflow } from "../editor/store";
import { Button } from "../ui/Button";
import { Note } from "../ui/Note";

interface Props {
  run: Run;
  text?: string;
  onRetry?: () => void;
}

const Aside = ({ text }: { text: string }) => (
  <p className="text-sm wrap-anywhere whitespace-pre-line text-muted">{text}</p>
);

/** What deepnode says of how a run ended, with a way to the node that failed, or else to that node's model. */
export function Remark({ run, text = run.view.remark, onRetry }: Props) {
  const types = useNodeTypes();
  const workflow = useWorkflow();
  if (run.ending === "silent") return <Aside text={`There was nothing to report.\n\n${text}`.trim()} />;
  if (!text) return null;
  if (run.ending === "answered") return <Aside text={text} />;

  const [failedId, failed] = Object.entries(run.nodes).find(([, node]) => node.status === "failed") ?? [];
  const problems = failed?.problems ?? [];
  const culprit = nodeById(workflow, problems[0]?.node ?? undefined) ?? sourcesOf(workflow, failedId ?? "", "llm")[0];
  // The error calls nodes and settings by their ids, and the canvas by their titles.
  const titled = problems.map((problem) => problemWithPlace(problem, workflow, types)).join("\n");
  return (
    <>
      <Note tone={run.ending === "failed" ? "bad" : "warn"}>
        {run.error && titled ? text.replace(run.error, () => titled) : text}
      </Note>
      {onRetry && (
        <div className="flex flex-wrap gap-2 empty:hidden">
          {run.view.can_retry && (
            <Button icon="redo" onClick={onRetry}>
              Try again
            </Button>
          )}
          {culprit && (
            <Button icon="settings" className="max-w-full" onClick={() => showSettings(culprit.id)}>
              <span className="truncate">{titleOf(culprit, types)} settings</span>
            </Button>
          )}
        </div>
      )}
    </>
  );
}
