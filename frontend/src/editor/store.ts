import { create } from "zustand";
import type { NodeStatus, NodeTypes, Workflow } from "../api/types";
import type { DraftState } from "../api/workflows";
import { navigate } from "../route";
import { differOnlyAtOnce, withAtOnceOf } from "./atOnce";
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
  types: NodeTypes;
  /** How the saved workflow stands to the live version. */
  draft?: DraftState;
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

const opened = (workflow: Workflow, types: NodeTypes): EditorState => ({
  workflow,
  types,
  past: [],
  future: [],
  lastEdit: { at: 0 },
  selected: new Set(),
  panel: "chat",
  activity: IDLE,
});

export const useEditor = create(() => opened({ format: 1, id: "", nodes: [] }, new Map()));
export const useWorkflow = () => useEditor((state) => state.workflow);

export const open = (workflow: Workflow, types: NodeTypes) => useEditor.setState(opened(workflow, types), true);

/** For what comes from the undo history or the clipboard. */
export function keepingAtOnce(other: Workflow): Workflow {
  const { workflow, types, draft } = useEditor.getState();
  return withAtOnceOf(workflow, other, types, draft?.access);
}

/** The burst that lasts until the mouse lets go, however slowly it moves. */
export const DRAG = "drag";
export const endBurst = () => useEditor.setState({ lastEdit: { at: 0 } });

/** Edits of one `burst` in quick succession, such as typing, are undone as one. What acts at once is no step. */
export function edit(change: (workflow: Workflow) => Workflow, burst?: string) {
  useEditor.setState(({ workflow, types, past, lastEdit }) => {
    const changed = change(workflow);
    if (differOnlyAtOnce(workflow, changed, types)) return { workflow: changed };
    const continues = burst && burst === lastEdit.burst && (burst === DRAG || Date.now() - lastEdit.at < BURST_MS);
    return {
      workflow: changed,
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
      workflow: keepingAtOnce(earlier),
      past: past.slice(0, -1),
      future: [workflow, ...future],
      lastEdit: { at: 0 },
    });
}

export function redo() {
  const { workflow, past, future } = useEditor.getState();
  const [later, ...rest] = future;
  if (later)
    useEditor.setState({
      workflow: keepingAtOnce(later),
      past: [...past, workflow],
      future: rest,
      lastEdit: { at: 0 },
    });
}

export function showSettings(id: string) {
  useEditor.setState({ selected: new Set([id]), panel: "settings" });
  navigate({ workflow: useEditor.getState().workflow.id });
}

export const offerNodes = (from: End, at?: Point) => useEditor.setState({ picker: { from, at } });
