import { placeIn } from "../api/places";
import type { TriggerStatus, WorkflowNode } from "../api/types";
import { useWorkflow } from "../editor/store";
import { href } from "../route";
import { formatTime } from "../ui/format";
import { Labelled } from "../ui/Labelled";
import { quoted, Snippet } from "../ui/Snippet";
import { useKept } from "../ui/useKept";
import type { Extras } from "./extras";
import { RunNow } from "./RunNow";
import { SendTo } from "./SendTo";

interface Props {
  node: WorkflowNode;
  status: TriggerStatus;
}

const lastOf = (status: TriggerStatus) =>
  status.facts.last_delivery as { at: number; run_id?: string; error?: string } | undefined;

/** A stored secret is never shown, so the command asks for it. */
const curlFor = (url: string, body: string) =>
  [
    "printf 'Secret: ' && read -rs SECRET &&",
    `curl ${quoted(url)} \\`,
    '  -H "Authorization: Bearer $SECRET" \\',
    `  --data-raw ${quoted(body)}`,
  ].join("\n");

function Remark({ status }: Props) {
  const last = lastOf(status);
  return last && <span className={last.error ? "text-bad" : "text-muted"}>Last: {formatTime(last.at)}</span>;
}

function Panel({ node, status }: Props) {
  const { id } = useWorkflow();
  const [body = '{"hello": "world"}', setBody] = useKept<string>(placeIn(id, null, "webhook", node.id));
  const url = `${location.origin}/hooks/${encodeURIComponent(id)}/${encodeURIComponent(node.id)}`;
  const last = lastOf(status);
  return (
    <div className="space-y-3 p-3">
      <Snippet label="URL" text={url} />
      <Snippet label="Try it with curl" text={curlFor(url, body)} />
      <Labelled label="A body to try">
        <textarea className="input block font-mono" value={body} onChange={({ target }) => setBody(target.value)} />
      </Labelled>
      <RunNow node={node.id} body={body} />
      <p className="text-xs wrap-anywhere text-muted">
        {last
          ? `Last delivery: ${formatTime(last.at)}. `
          : status.state === "online" && "Nothing has been delivered yet."}
        {last?.error && <span className="text-bad">{last.error}</span>}
        {last && !last.error && !last.run_id && "It had the right secret, and needed no run."}
        {last?.run_id && (
          <a className="text-accent underline" href={href({ workflow: id, view: "runs", run: last.run_id })}>
            See its run
          </a>
        )}
      </p>
      <SendTo node={node} />
    </div>
  );
}

export const webhookExtras: Extras = { Remark, Panel };
