import { api, data } from "../api/client";
import { listModels, useKeysVersion } from "../api/queries";
import type { Checkup, WorkflowNode } from "../api/types";
import { edgesOf, nodeById } from "../editor/graph";
import { useWorkflow } from "../editor/store";
import { Button } from "../ui/Button";
import { counted } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Note } from "../ui/Note";
import { useAttempt } from "../ui/useAttempt";
import { connectionOf, whatItOffers } from "./models";

const MARKS = {
  ok: { icon: "check", look: "text-good", label: "Works" },
  warning: { icon: "warning", look: "text-warn", label: "Warning" },
  failed: { icon: "close", look: "text-bad", label: "Failed" },
} as const;

/** Before a model is named, only the address and the key can be tried. */
export function useConnectionTest({ id, config = {} }: WorkflowNode) {
  const workflow = useWorkflow();
  const agent = nodeById(workflow, edgesOf(workflow).find((edge) => edge.source === id)?.target);
  const query = { context_window: Number(agent?.config?.context_window) || undefined };
  return useAttempt<Checkup | string[]>([config, query, useKeysVersion()], () =>
    config.model
      ? data(api.POST("/api/v1/model-checks", { body: config, params: { query } }))
      : listModels(connectionOf(config)),
  );
}

type Test = ReturnType<typeof useConnectionTest>;

export function TestButton({ test }: { test: Test }) {
  return (
    <Button busy={test.isPending} onClick={() => test.mutate()} title="Makes a few tiny calls to the model">
      Test connection
    </Button>
  );
}

export function TestResult({ test: { error, data: result } }: { test: Test }) {
  if (error) return <Note tone="bad">{error.message}</Note>;
  if (!result) return null;
  if (Array.isArray(result)) return <Note tone="good">{whatItOffers(result)}</Note>;
  return (
    <div role="status" aria-label="Connection test" className="rounded-lg border px-3 py-2.5 text-sm">
      <ul className="space-y-1.5">
        {result.findings.map(({ check, status, detail }, index) =>
          status === "skipped" ? null : (
            <li key={index} className="flex gap-2.5">
              <Icon name={MARKS[status].icon} className={`mt-[3px] ${MARKS[status].look}`} />
              <div className="min-w-0 flex-1">
                <span className="sr-only">{MARKS[status].label}: </span>
                <span className="font-medium">{check}</span>
                {detail && <p className="text-xs wrap-anywhere text-muted">{detail}</p>}
              </div>
            </li>
          ),
        )}
      </ul>
      {result.usage.total_tokens > 0 && (
        <p className="mt-2 border-t pt-2 text-xs text-muted">
          The test used {counted(result.usage.total_tokens, "token")}.
        </p>
      )}
    </div>
  );
}
