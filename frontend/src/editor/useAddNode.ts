import { useReactFlow } from "@xyflow/react";
import { useCredentials, useNodeTypes, useProviders } from "../api/queries";
import type { NodeType } from "../api/types";
import { readyModel } from "../models/models";
import { edgesOf, merged, newNode, nodeById, type Point } from "./graph";
import { DROP, freePlace, widthOf } from "./layout";
import { linked, withOwnTitles } from "./names";
import { edit, showSettings, useEditor } from "./store";
import { edgeTo, IN, isOut, isPart, labelBetween, OUT, withEdge, type End } from "./wiring";

/** The tools lie over the foot of the canvas. */
export const FIT = { maxZoom: 1.1, padding: { x: "40px", top: "16px", bottom: "68px" } } as const;

/** Adds a node: where it was dropped, or else beside the handle that it is wired to. */
export function useAddNode() {
  const types = useNodeTypes();
  const providers = useProviders() ?? [];
  const credentials = useCredentials() ?? [];
  const { fitView } = useReactFlow();

  /** Where a node that was added without the mouse belongs, if only one place makes sense. */
  function obviousEnd(type: NodeType): End | undefined {
    const { workflow } = useEditor.getState();
    const edges = edgesOf(workflow);
    const isOtherTrigger = (id: string) => {
      const other = types.get(nodeById(workflow, id)?.type ?? "");
      return type.kind === "trigger" && other?.kind === "trigger" && other.type !== type.type;
    };
    const ends = workflow.nodes.flatMap(({ id, type: other }): End | [] => {
      if (type.kind === "step") {
        const isLast = labelBetween(types.get(other), type) === "" && !edges.some((edge) => edge.source === id);
        return isLast ? { node: id, handle: OUT } : [];
      }
      const label = labelBetween(type, types.get(other));
      const rivals = edges.filter((edge) => edge.target === id && (edge.label ?? "") === label);
      const isTaken = type.kind !== "tool" && !rivals.every((edge) => isOtherTrigger(edge.source));
      return label === undefined || isTaken ? [] : { node: id, handle: label || IN };
    });
    return ends.length === 1 ? ends[0] : undefined;
  }

  function beside(type: NodeType, from: End | undefined): Point {
    const { workflow } = useEditor.getState();
    const anchor = nodeById(workflow, from?.node);
    const { x, y } = anchor?.position ?? { x: 0, y: 0 };
    const width = widthOf(type, types);
    if (from?.handle === IN) return freePlace(workflow, types, { x: x - width - 70, y }, width, true);
    if (anchor && isOut(from?.handle)) {
      const wanted = isPart(types.get(anchor.type)) ? { x, y: y - DROP } : { x: x + widthOf(anchor, types) + 70, y };
      return freePlace(workflow, types, wanted, width);
    }
    return freePlace(
      workflow,
      types,
      isPart(type) ? { x: x + (type.kind === "model" ? -85 : 135), y: y + DROP } : { x, y },
      width,
    );
  }

  return (type: NodeType, { at, from = at ? undefined : obviousEnd(type) }: { at?: Point; from?: End } = {}) => {
    const starter = {
      ai_model: readyModel(providers, credentials) ?? { model: providers[0]?.suggested_model },
      deep_agent: { conversation_memory: true },
      scripted_model: { script: ["Hello from the script."] },
    };
    const position = at ? { x: at.x - widthOf(type, types) / 2, y: at.y - 30 } : beside(type, from);
    const node = newNode(useEditor.getState().workflow, type, position, starter[type.type as keyof typeof starter]);
    edit((before) => {
      let workflow = linked(withOwnTitles(merged(before, { nodes: [node] }), types, [node]), types);
      // Added without the mouse, an agent takes up the model and tools that are lying loose.
      for (const loose of at
        ? []
        : before.nodes.filter(({ id }) => !edgesOf(before).some((edge) => edge.source === id))) {
        const label = labelBetween(types.get(loose.type), type);
        if (label) workflow = withEdge(workflow, types, { source: loose.id, target: node.id, label });
      }
      return from ? withEdge(workflow, types, edgeTo(workflow, types, from, node.id)) : workflow;
    });
    showSettings(node.id);
    if (!at) requestAnimationFrame(() => void fitView({ ...FIT, duration: 200 }));
  };
}
