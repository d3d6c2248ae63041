import { Panel, useReactFlow } from "@xyflow/react";
import { useNodeTypes } from "../api/queries";
import { IconButton } from "../ui/Button";
import { selectionOf } from "./graph";
import { tidy } from "./layout";
import { removed } from "./names";
import { edit, redo, undo, useEditor } from "./store";
import { FIT } from "./useAddNode";

export function CanvasTools() {
  const types = useNodeTypes();
  const canUndo = useEditor((state) => state.past.length > 0);
  const canRedo = useEditor((state) => state.future.length > 0);
  const selected = useEditor((state) => state.selected);
  const canDelete = useEditor((state) => selectionOf(state).length > 0);
  const { zoomIn, zoomOut, fitView } = useReactFlow();
  const fit = () => void fitView({ ...FIT, duration: 200 });
  const tidyUp = () => {
    edit((workflow) => tidy(workflow, types));
    requestAnimationFrame(fit);
  };
  const divider = <span className="mx-1 my-1.5 border-l" />;
  return (
    <Panel position="bottom-center" className="floating mb-4 flex p-1">
      <IconButton icon="undo" label="Undo (Ctrl+Z)" data-repeats disabled={!canUndo} onClick={undo} />
      <IconButton icon="redo" label="Redo (Ctrl+Shift+Z)" data-repeats disabled={!canRedo} onClick={redo} />
      <IconButton
        icon="trash"
        label="Delete the selection"
        disabled={!canDelete}
        onClick={() => edit((w) => removed(w, types, selected))}
      />
      {divider}
      <IconButton icon="minus" label="Zoom out" data-repeats onClick={() => void zoomOut()} />
      <IconButton icon="add" label="Zoom in" data-repeats onClick={() => void zoomIn()} />
      <IconButton icon="fit" label="Show everything" onClick={fit} />
      {divider}
      <IconButton icon="tidy" label="Tidy the layout" onClick={tidyUp} />
    </Panel>
  );
}
