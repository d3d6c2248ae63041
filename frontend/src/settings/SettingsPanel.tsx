import { useNodeTypes } from "../api/queries";
import { withSettings } from "../editor/branches";
import { fragmentOf, nodeById, titleOf, withNode } from "../editor/graph";
import { isSame } from "../editor/merge";
import { linked, removed, withOwnTitles } from "../editor/names";
import { edit, useEditor, useWorkflow } from "../editor/store";
import { useProblemsOf } from "../editor/useCheck";
import { usePaste } from "../editor/usePaste";
import { Documents } from "../files/Documents";
import { AllReminders } from "../schedules/Reminders";
import { TriggerPanel } from "../triggers/TriggerPanel";
import { IconButton } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { counted, sentence } from "../ui/format";
import { NodeIcon } from "../ui/Icon";
import { Note } from "../ui/Note";
import { Connections } from "./Connections";
import { Form } from "./Form";
import { withLastingFiles } from "./keptFiles";
import { Help } from "./Help";
import { ToolTest } from "./ToolTest";
import { WorkflowSettings } from "./WorkflowSettings";

/** Letters are undone in bursts, and each click by itself. */
const isTyping = () => !!document.activeElement?.matches("input:not([type=checkbox]), textarea, [contenteditable]");

/** A field may report as it leaves the screen, when another tab has changed the node's other settings or removed it. */
function changeSetting(id: string, key: string, value: unknown) {
  const { workflow, types } = useEditor.getState();
  const node = nodeById(workflow, id);
  const config = node?.config ?? {};
  if (!node || isSame(config[key], value)) return;
  edit(
    (before) => withSettings(before, types, id, withLastingFiles(config, { ...config, [key]: value })),
    isTyping() ? `${id}.${key}` : undefined,
  );
}

export function SettingsPanel() {
  const types = useNodeTypes();
  const workflow = useWorkflow();
  const selected = useEditor((state) => state.selected);
  const paste = usePaste();
  const chosen = workflow.nodes.filter((each) => selected.has(each.id));
  const [node] = chosen;
  const problems = useProblemsOf(node?.id ?? "");
  if (!node) return <WorkflowSettings />;
  if (chosen.length > 1) {
    const title = `${counted(chosen.length, "node")} selected`;
    return <Empty icon="settings" title={title} text="Click one node on the canvas to see its settings." />;
  }
  const type = types.get(node.type);
  const typeTitle = type?.title ?? node.type;
  return (
    <div key={node.id} className="flex min-h-0 flex-1 flex-col">
      <div className="flex h-14 shrink-0 items-center gap-1 border-b pr-2.5 pl-4">
        <NodeIcon type={type} className="size-9 text-base" />
        <div className="min-w-0 flex-1">
          <input
            aria-label="Node name"
            className="w-full truncate rounded-md px-1.5 font-semibold placeholder:text-ink placeholder:opacity-100 hover:bg-sunken focus:placeholder:opacity-40"
            value={node.label ?? ""}
            placeholder={titleOf({ ...node, label: "" }, types)}
            onChange={({ target }) => edit((before) => withNode(before, node.id, { label: target.value }), "label")}
            onBlur={() =>
              useEditor.setState(({ workflow: before }) => ({
                workflow: linked(withOwnTitles(before, types, [node]), types),
              }))
            }
          />
          <p className="truncate px-1.5 text-xs text-muted" title="Its id, in workflow files and in the API">
            {titleOf(node, types) !== typeTitle && `${typeTitle} · `}id: <span className="font-mono">{node.id}</span>
          </p>
        </div>
        <IconButton icon="copy" label="Duplicate this node" onClick={() => paste(fragmentOf(workflow, selected))} />
        <IconButton
          icon="trash"
          label="Delete this node"
          onClick={() => edit((before) => removed(before, types, selected))}
        />
      </div>
      <div className="relative space-y-5 overflow-y-auto p-4 pb-10">
        {type && !type.handles.length && <Help text={type.description} />}
        {node.type === "knowledge" && <Documents node={node.id} />}
        {node.type === "reminders" && <AllReminders workflow={workflow.id} />}
        {type?.listens && <TriggerPanel node={node} />}
        {problems
          .filter((problem) => !problem.setting)
          .map((problem) => (
            <Note key={problem.message} tone="warn">
              {sentence(problem.message)}
            </Note>
          ))}
        {type && (
          <>
            <Form
              schema={type.config}
              config={node.config ?? {}}
              node={node}
              onChange={(config, key) => changeSetting(node.id, key, config[key])}
            />
            {type.kind === "tool" && node.type !== "reminders" && <ToolTest node={node} />}
            <Connections node={node} type={type} />
          </>
        )}
      </div>
    </div>
  );
}
