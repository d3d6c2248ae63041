import type { WorkflowSummary } from "../api/types";
import { href } from "../route";
import { Button } from "../ui/Button";
import { useResume, useSchedules } from "./useSchedules";

export function PausedSchedules({ workflows }: { workflows: WorkflowSummary[] }) {
  const paused = useSchedules({ paused: true });
  const resume = useResume();
  if (!paused.length) return null;
  return (
    <section aria-label="Paused schedules">
      <h2 className="heading">Schedules that were paused because they kept failing</h2>
      <ul className="mt-3 max-h-96 space-y-3 overflow-y-auto">
        {paused.map(({ id, workflow_id, last_run_id, text, trouble }) => (
          <li key={id} className="flex items-center gap-3 rounded-xl border bg-panel p-4 text-sm">
            <div className="min-w-0 flex-1 space-y-1 wrap-anywhere">
              <p className="line-clamp-2">
                <a
                  className="font-semibold underline"
                  href={href({ workflow: workflow_id, view: "runs", run: last_run_id ?? undefined })}
                >
                  {workflows.find((each) => each.id === workflow_id)?.name ?? workflow_id}
                </a>{" "}
                · {text}
              </p>
              <p className="line-clamp-2 text-bad">{trouble}</p>
            </div>
            <Button icon="play" onClick={() => resume.mutate(id)}>
              Resume
            </Button>
          </li>
        ))}
      </ul>
    </section>
  );
}
