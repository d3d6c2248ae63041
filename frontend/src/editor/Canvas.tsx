import {
  Background,
  ReactFlow,
  useReactFlow,
  type Connection,
  type Dimensions,
  type Edge,
  type EdgeChange,
  type Node,
  type NodeChange,
  type NodeMouseHandler,
  type OnConnectEnd,
} from "@xyflow/react";
import { useMemo, useState } from "react";
import { useNodeTypes } from "../api/queries";
import { chooseFrom, textOf } from "../apis/openapi";
import { Empty } from "../ui/Empty";
import { toast } from "../ui/Toasts";
import { CanvasTools } from "./CanvasTools";
import { edgeId, edgesOf, nodeById, rounded, selectionOf, titleOf, withNode } from "./graph";
import { NodeCard } from "./NodeCard";
import { DRAGGED_TYPE } from "./Palette";
import { DRAG, edit, endBurst, offerNodes, useEditor, useWorkflow } from "./store";
import { FIT, useAddNode } from "./useAddNode";
import { usePartIsBusy } from "./usePartIsBusy";
import { useShortcuts } from "./useShortcuts";
import { branchHandle, edgeTo, IN, isOut, labelOf, OUT, portOf, refusal, withEdge } from "./wiring";

const NODE_TYPES = { card: NodeCard };
const NO_DATA = {};

const asEdge = ({ source, target, sourceHandle, targetHandle }: Connection | Edge) => ({
  source,
  target,
  label: labelOf(targetHandle),
  port: portOf(sourceHandle),
});

/** React Flow leaves a selection as it is when one of its nodes is clicked. */
const chooseNode: NodeMouseHandler = ({ ctrlKey, metaKey, shiftKey }, { id }) => {
  if (!ctrlKey && !metaKey && !shiftKey) useEditor.setState({ selected: new Set([id]) });
  useEditor.setState({ panel: "settings" });
};

export function Canvas() {
  const types = useNodeTypes();
  const workflow = useWorkflow();
  const selected = useEditor((state) => state.selected);
  const [sizes, setSizes] = useState<Record<string, Dimensions | undefined>>({});
  const [startsEmpty] = useState(!workflow.nodes.length);
  const { screenToFlowPosition } = useReactFlow();
  const addNode = useAddNode();
  const isBusy = usePartIsBusy();
  useShortcuts();

  const nodes = useMemo(
    () =>
      workflow.nodes.map((node): Node => ({
        id: node.id,
        type: "card",
        data: NO_DATA,
        position: node.position ?? { x: 0, y: 0 },
        measured: sizes[node.id],
        selected: selected.has(node.id),
        ariaLabel: titleOf(node, types),
      })),
    [workflow.nodes, sizes, selected, types],
  );
  const edges = [...new Map(edgesOf(workflow).map((edge) => [edgeId(edge), edge]))].map(([id, edge]): Edge => {
    const [source, target] = [nodeById(workflow, edge.source), nodeById(workflow, edge.target)];
    const handle = types.get(target?.type ?? "")?.handles.find((each) => each.label === edge.label);
    const isBranch = !!types.get(source?.type ?? "")?.branches;
    const port = edge.port ?? "output";
    return {
      id,
      source: edge.source,
      target: edge.target,
      sourceHandle: isBranch ? branchHandle(port) : OUT,
      label: isBranch || port === "output" ? undefined : port,
      targetHandle: handle?.label ?? IN,
      selected: selected.has(id),
      animated: isBusy(edge.source, edge.target),
      style: handle && { stroke: handle.color, strokeDasharray: 5 },
      ariaLabel: `${titleOf(source, types)}${port === "output" ? "" : ` (${port})`} to ${titleOf(target, types)}`,
    };
  });

  function apply(changes: Iterable<NodeChange | EdgeChange>) {
    const chosen = new Set(selectionOf(useEditor.getState()));
    for (const change of changes) {
      if (change.type === "select") {
        chosen[change.selected ? "add" : "delete"](change.id);
        useEditor.setState({ selected: new Set(chosen) });
      } else if (change.type === "dimensions") {
        setSizes((known) => ({ ...known, [change.id]: change.dimensions }));
      } else if (change.type === "position" && change.position) {
        const position = rounded(change.position);
        const before = nodeById(useEditor.getState().workflow, change.id)?.position;
        if (before?.x !== position.x || before.y !== position.y)
          edit((w) => withNode(w, change.id, { position }), change.dragging ? DRAG : "move");
      }
    }
  }

  /** A drop on a node wires the handle that fits, and one on the empty canvas offers nodes. */
  const finishEdge: OnConnectEnd = (event, { isValid, fromHandle, toHandle }) => {
    if (isValid || !fromHandle) return;
    const { clientX: x, clientY: y } = "changedTouches" in event ? (event.changedTouches[0] as Touch) : event;
    const from = { node: fromHandle.nodeId, handle: fromHandle.id ?? OUT };
    const under = document.elementFromPoint(x, y);
    const other = toHandle?.nodeId ?? under?.closest<HTMLElement>(".react-flow__node")?.dataset.id;
    if (!other) {
      if (under?.closest(".react-flow")) offerNodes(from, screenToFlowPosition({ x, y }));
      return;
    }
    if (other === from.node) return;
    const edge = edgeTo(workflow, types, from, other);
    if (toHandle?.type === "target" && isOut(from.handle)) edge.label = labelOf(toHandle.id);
    const reason = refusal(workflow, types, edge);
    if (reason) toast(reason);
    else edit((before) => withEdge(before, types, edge));
  };

  async function addApi(file: File) {
    const [type, text] = [types.get("openapi"), await textOf(file)];
    if (!type || text === undefined) return;
    if (!/\b(openapi|swagger)["']?\s*:\s*["']?\d/.test(text))
      return toast(`${file.name} is not an OpenAPI file. To attach it to a message, drop it on the chat.`);
    addNode(type);
    chooseFrom(text);
  }

  return (
    <div
      className="relative min-h-0 min-w-0 flex-1"
      onDragOver={(event) =>
        [DRAGGED_TYPE, "Files"].some((each) => event.dataTransfer.types.includes(each)) && event.preventDefault()
      }
      onDrop={(event) => {
        const [file] = event.dataTransfer.files;
        // Any other file goes on to the chat, as an attachment.
        if (file && /\.(json|ya?ml)$/i.test(file.name)) {
          event.preventDefault();
          event.stopPropagation();
          void addApi(file);
        }
        const type = types.get(event.dataTransfer.getData(DRAGGED_TYPE));
        if (type) addNode(type, { at: screenToFlowPosition({ x: event.clientX, y: event.clientY }) });
      }}
      onKeyDown={({ key, target }) => {
        if (key === "Enter" && (target as Element).matches(".react-flow__node"))
          useEditor.setState({ panel: "settings" });
      }}
    >
      <ReactFlow
        aria-label="Canvas"
        nodes={nodes}
        edges={edges}
        nodeTypes={NODE_TYPES}
        onNodesChange={apply}
        onEdgesChange={apply}
        onNodeDragStop={endBurst}
        onSelectionDragStop={endBurst}
        onNodeClick={chooseNode}
        isValidConnection={(connection) => !refusal(workflow, types, asEdge(connection))}
        onConnect={(connection) => edit((before) => withEdge(before, types, asEdge(connection)))}
        onConnectEnd={finishEdge}
        deleteKeyCode={null}
        zIndexMode="manual"
        fitView={!startsEmpty}
        fitViewOptions={FIT}
        minZoom={0.2}
        connectionRadius={28}
      >
        <Background gap={22} size={1.2} />
        <CanvasTools />
      </ReactFlow>
      {!nodes.length && (
        <div className="pointer-events-none absolute inset-0 grid content-center overflow-hidden pb-12">
          <Empty
            icon="brain"
            title="Start with three nodes"
            text="Click Chat, Deep Agent and AI Model in the list of nodes, and they are connected for you. You can also drag them here."
          />
        </div>
      )}
    </div>
  );
}
