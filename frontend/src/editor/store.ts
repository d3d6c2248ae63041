import { create } from "zustand";
import type { NodeStatus, Workflow } from "../api/types";
import { navigate } from "../route";
import type { Point } from "./graph";
import type { End } from "./wiring";

const UNDO_STEPS = 200;
const BURST_MS = 1000;

export interface Activity {
  nodes: Record<string, NodeStatus>;
  /** What is in use right now, as `node/llm` or `node/tool/name`. */
  busy: string[];
}

interface EditorState {
  workflow: Workflow;
  past: Workflow[];
  future: Workflow[];
  lastEdit: { burst?: string; at: number };
  /** The ids of nodes and edges. */
  selected: ReadonlySet<string>;
  panel: "chat" | "settings";
  picker?: { from: End; at?: Point };
  activity: Activity;
}

export const IDLE: Activity = { nodes: {}, busy: [] };

const opened = (workflow: Workflow): EditorState => ({
  workflow,
  past: [],
  future: [],
  lastEdit: { at: 0 },
  selected: new Set(),
  panel: "chat",
  activity: IDLE,
});

export const useEditor = create(() => opened({ format: 1, id: "", nodes: [] }));
export const useWorkflow = () => useEditor((state) => state.workflow);

export const open = (workflow: Workflow) => useEditor.setState(opened(workflow), true);

/** The burst that lasts until the mouse lets go, however slowly it moves. */
export const DRAG = "drag";
export const endBurst = () => useEditor.setState({ lastEdit: { at: 0 } });

/** Edits of one `burst` in quick succession, such as typing, are undone as one. */
export function edit(change: (workflow: Workflow) => Workflow, burst?: string) {
  useEditor.setState(({ workflow, past, lastEdit }) => {
    const continues = burst && burst === lastEdit.burst && (burst === DRAG || Date.now() - lastEdit.at < BURST_MS);
    return {
      workflow: change(workflow),
      past: continues ? past : [...past.slice(-UNDO_STEPS), workflow],
      future: [],
      lastEdit: { burst, at: Date.now() },
    };
  });
}

export function undo() {
  const { workflow, past, future } = useEditor.getState();
  const earlier = past.at(-1);
  if (earlier)
    useEditor.setState({
      workflow: earlier,
      past: past.slice(0, -1),
      future: [workflow, ...future],
      lastEdit: { at: 0 },
    });
}

export function redo() {
  const { workflow, past, future } = useEditor.getState();
  const [later, ...rest] = future;
  if (later) useEditor.setState({ workflow: later, past: [...past, workflow], future: rest, lastEdit: { at: 0 } });
}

export function showSettings(id: string) {
  useEditor.setState({ selected: new Set([id]), panel: "settings" });
  navigate({ workflow: useEditor.getState().workflow.id });
}

export const offerNodes = (from: End, at?: Point) => useEditor.setState({ picker: { from, at } });
