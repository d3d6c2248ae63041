import { useNodeTypes } from "../api/queries";
import { titleOf } from "../editor/graph";
import { useLive } from "../releases/useLive";
import { Note } from "../ui/Note";

const listed = (items: string[]) => new Intl.ListFormat("en").format(new Set(items));

/** In plain words, what those who are let in could do and spend in the live version. */
export function Exposure({ who, mayBeMembers }: { who: string; mayBeMembers?: boolean }) {
  const types = useNodeTypes();
  const { workflow, check } = useLive();
  const { nodes, edges = [], limits } = workflow;
  const agents = nodes.filter((node) => node.type === "deep_agent").map((node) => node.config ?? {});
  const tools = nodes.filter(({ id }) => edges.some((edge) => edge.source === id && edge.label === "tool"));
  const abilities = [
    ...(tools.length ? [`use ${listed(tools.map((node) => titleOf(node, types)))}`] : []),
    ...agents.flatMap((agent) => [
      ...(agent.enable_execute ? ["run shell commands in a sandbox"] : []),
      ...(agent.enable_filesystem && agent.filesystem_backend === "filesystem"
        ? ["read and change its folder on this machine"]
        : []),
      ...Object.values(agent.read_only_folders ?? {}).map((folder) => `read the folder ${String(folder)}`),
    ]),
  ];
  const canDo = `${who} can talk to the agent${abilities.length ? `, and have it ${listed(abilities)}` : ""}.`;
  const isUncapped = mayBeMembers && limits?.daily_messages == null && limits?.daily_cost_usd == null;
  return (
    <Note tone={isUncapped ? "warn" : "plain"}>
      <p className="font-medium">{canDo}</p>
      <ul className="mt-1 list-disc space-y-0.5 pl-4">
        {check.terms.map((term) => (
          <li key={term}>{term}</li>
        ))}
      </ul>
    </Note>
  );
}
