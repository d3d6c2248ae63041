import { useReactFlow } from "@xyflow/react";
import { useNodeTypes } from "../api/queries";
import type { WorkflowNode } from "../api/types";
import { copyOf, edgesOf, merged, nodeById, rounded, type Fragment } from "./graph";
import { linked, withOwnTitles } from "./names";
import { edit, keepingAtOnce, useEditor } from "./store";

const CARD = { width: 250, height: 120 };
const placeOf = (node?: WorkflowNode) => node?.position ?? { x: 0, y: 0 };

/** Adds nodes where they can be seen. With `areTheSame` they keep their ids, and so their memory. */
export function usePaste() {
  const types = useNodeTypes();
  const { screenToFlowPosition } = useReactFlow();

  function inSight(fragment: Fragment): Fragment {
    const view = document.querySelector(".react-flow")?.getBoundingClientRect();
    if (!view?.width) return fragment;
    const from = screenToFlowPosition({ x: view.left, y: view.top });
    const to = screenToFlowPosition({ x: view.right, y: view.bottom });
    const places = fragment.nodes.map(placeOf);
    if (places.some(({ x, y }) => x > from.x && y > from.y && x + CARD.width < to.x && y + CARD.height < to.y))
      return fragment;
    const dx = (from.x + to.x - CARD.width) / 2 - placeOf(fragment.nodes[0]).x;
    const dy = (from.y + to.y - CARD.height) / 2 - placeOf(fragment.nodes[0]).y;
    const nodes = fragment.nodes.map((node) => ({
      ...node,
      position: rounded({ x: placeOf(node).x + dx, y: placeOf(node).y + dy }),
    }));
    return { ...fragment, nodes };
  }

  return (fragment: Fragment, areTheSame = false, namesWhenCut?: Map<string, string>) => {
    if (!fragment.nodes.length) return;
    const added = inSight(areTheSame ? fragment : copyOf(fragment, useEditor.getState().workflow));
    edit((before) => {
      const after = keepingAtOnce(withOwnTitles(merged(before, added), types, added.nodes));
      const edges = edgesOf(after).filter((edge) => nodeById(after, edge.source) && nodeById(after, edge.target));
      return linked({ ...after, edges }, types, namesWhenCut);
    });
    useEditor.setState({ selected: new Set(added.nodes.map((node) => node.id)) });
  };
}
