import { useNodeTypes } from "../api/queries";
import type { NodeType } from "../api/types";
import { Dialog } from "../ui/Dialog";
import { NodeIcon } from "../ui/Icon";
import { nodeById, titleOf } from "./graph";
import { edit, useEditor } from "./store";
import { useAddNode } from "./useAddNode";
import { edgeTo, isOut, refusal, typesThatFit, withEdge } from "./wiring";

const close = () => useEditor.setState({ picker: undefined });

/** Offers the nodes that fit a handle: those on the canvas, and new ones. */
export function NodePicker() {
  const picker = useEditor((state) => state.picker);
  const workflow = useEditor((state) => state.workflow);
  const types = useNodeTypes();
  const addNode = useAddNode();
  const node = nodeById(workflow, picker?.from.node);
  if (!picker || !node) return null;

  const { from } = picker;
  const own = types.get(node.type);
  const handle = own?.handles.find((each) => each.label === from.handle);
  const name = titleOf(node, types);
  const title = handle
    ? `Connect a ${handle.accepts} to ${name}`
    : isOut(from.handle)
      ? `Connect ${name} to…`
      : `What comes before ${name}?`;
  const existing = workflow.nodes
    .map((other) => ({ other, edge: edgeTo(workflow, types, from, other.id) }))
    .filter(({ edge }) => !refusal(workflow, types, edge));

  return (
    <Dialog title={title} onClose={close}>
      {existing.length > 0 && (
        <div>
          <h3 className="heading mb-1">On the canvas</h3>
          {existing.map(({ other, edge }) => (
            <Choice
              key={other.id}
              type={types.get(other.type)}
              title={titleOf(other, types)}
              text={types.get(other.type)?.title ?? other.type}
              onChoose={() => edit((before) => withEdge(before, types, edge))}
            />
          ))}
        </div>
      )}
      <div>
        <h3 className="heading mb-1">Add a new one</h3>
        {typesThatFit(types, own, from.handle).map((type) => (
          <Choice
            key={type.type}
            type={type}
            title={type.title}
            text={type.description}
            onChoose={() => addNode(type, picker)}
          />
        ))}
      </div>
    </Dialog>
  );
}

function Choice({
  type,
  title,
  text,
  onChoose,
}: {
  type?: NodeType;
  title: string;
  text: string;
  onChoose: () => void;
}) {
  return (
    <button
      className="-mx-2 flex w-[calc(100%+1rem)] items-center gap-3 rounded-lg p-2 text-left hover:bg-sunken"
      onClick={() => {
        onChoose();
        close();
      }}
    >
      <NodeIcon type={type} />
      <span>
        <span className="block text-sm font-medium">{title}</span>
        <span className="block text-xs text-muted">{text.replaceAll("`", "")}</span>
      </span>
    </button>
  );
}
