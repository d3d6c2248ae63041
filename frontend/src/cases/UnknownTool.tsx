import { useWorkflow } from "../editor/store";
import { useCheck } from "../editor/useCheck";

/** Warns of a name that none of the workflow's tools has. It is silent while an MCP server's names are unknown. */
export function UnknownTool({ name }: { name: string }) {
  const { tools } = useCheck();
  const wires = (useWorkflow().edges ?? []).filter((edge) => edge.label === "tool");
  const names = Object.values(tools).flat();
  const areAllListed = names.length > 0 && wires.every(({ source }) => tools[source]?.length);
  // A tool whose name is taken gets a number, as in `lookup_2`.
  const isKnown = [name.trim(), name.trim().replace(/_\d+$/, "")].some((each) => names.includes(each));
  if (!name.trim() || !areAllListed || isKnown) return null;
  return <p className="text-xs font-medium text-warn">The workflow has no tool of this name.</p>;
}
