import { useEffect, useEffectEvent } from "react";
import { useNodeTypes } from "../api/queries";
import type { Workflow, WorkflowEdge } from "../api/types";
import { isListOfServers, readWorkflowFile } from "../api/workflows";
import { toast } from "../ui/Toasts";
import { confirmGrants } from "./Grants";
import { edgesOf, fragmentOf, nodeById, selectionOf } from "./graph";
import { withPositions } from "./layout";
import { namesOf, removed } from "./names";
import { edit, redo, undo, useEditor } from "./store";
import { usePaste } from "./usePaste";

const isTyping = ({ target }: Event) =>
  target instanceof Element &&
  !!target.closest("input:not([type=checkbox]), textarea, select, [contenteditable=true], [role=dialog]");

/** Adding a node from the palette's search empties it, and leaves the focus there. */
const isInEmptySearch = ({ target }: Event) =>
  target instanceof HTMLInputElement && target.id === "palette-search" && !target.value;

// The focus falls to the page after a click on plain text too, and Backspace must not delete a node then.
let wasCanvasClickedLast = false;
/** With the edges to the nodes that stayed and the names of that moment, which the clipboard cannot hold. */
let lastCut: { text: string; edges: WorkflowEdge[]; names: Map<string, string> } | undefined;

export function useShortcuts() {
  const types = useNodeTypes();
  const paste = usePaste();
  const removeSelected = () => edit((before) => removed(before, types, useEditor.getState().selected));

  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const keys = `${event.ctrlKey || event.metaKey ? "mod+" : ""}${event.shiftKey ? "shift+" : ""}${event.key.toLowerCase()}`;
    const history: Record<string, () => void> = { "mod+z": undo, "mod+shift+z": redo, "mod+y": redo };
    if (isTyping(event) && !(isInEmptySearch(event) && keys in history)) return;
    const { workflow, selected } = useEditor.getState();
    const isOnCanvas =
      (event.target === document.body && wasCanvasClickedLast) || !!(event.target as Element).closest(".react-flow");
    const hasSelection = selectionOf({ workflow, selected }).length > 0;
    const remove = isOnCanvas && hasSelection ? removeSelected : undefined;
    const actions: Record<string, (() => void) | undefined> = {
      ...history,
      "mod+a": () => useEditor.setState({ selected: new Set(workflow.nodes.map((node) => node.id)) }),
      "mod+d": hasSelection ? () => paste(fragmentOf(workflow, selected)) : undefined,
      "/": () => document.getElementById("palette-search")?.focus(),
      delete: remove,
      backspace: remove,
    };
    if (actions[keys]) event.preventDefault();
    actions[keys]?.();
  });

  /** The clipboard holds a small workflow file, so nodes can be pasted into another tab too. */
  const onCopy = useEffectEvent((event: ClipboardEvent) => {
    const { workflow, selected } = useEditor.getState();
    const fragment = fragmentOf(workflow, selected);
    if (isTyping(event) || String(getSelection()) || !fragment.nodes.length) return;
    event.preventDefault();
    const text = JSON.stringify({ format: 1, id: workflow.id, ...fragment }, null, 2);
    event.clipboardData?.setData("text/plain", text);
    if (event.type !== "cut") return;
    lastCut = {
      text,
      names: namesOf(workflow, types),
      edges: edgesOf(workflow).filter((edge) => selected.has(edge.source) || selected.has(edge.target)),
    };
    removeSelected();
  });

  const onPaste = useEffectEvent(async (event: ClipboardEvent) => {
    const text = event.clipboardData?.getData("text/plain") ?? "";
    if (isTyping(event) || !/nodes|servers/i.test(text)) return;
    const cut = lastCut?.text === text.replaceAll("\r", "") ? lastCut : undefined;
    const copied = cut ? (JSON.parse(text) as Workflow) : await readWorkflowFile(new File([text], "The clipboard"));
    if (!cut && !(await confirmGrants(copied))) return;
    const { workflow } = useEditor.getState();
    const areTheSame = copied.id === workflow.id && !copied.nodes.some((node) => nodeById(workflow, node.id));
    paste(
      areTheSame && cut ? { ...copied, edges: cut.edges } : withPositions(copied, types),
      areTheSame,
      areTheSame ? cut?.names : undefined,
    );
    if (isListOfServers(copied) && copied.description) toast(copied.description, "bad");
  });

  useEffect(() => {
    const listening = new AbortController();
    const options = { signal: listening.signal };
    const onPointer = ({ target }: Event) => (wasCanvasClickedLast = !!(target as Element).closest(".react-flow"));
    const explain = (error: Error) => toast(error.message, "bad");
    document.addEventListener("keydown", onKey, options);
    document.addEventListener("pointerdown", onPointer, { ...options, capture: true });
    document.addEventListener("copy", onCopy, options);
    document.addEventListener("cut", onCopy, options);
    document.addEventListener("paste", (event) => void onPaste(event).catch(explain), options);
    return () => listening.abort();
  }, []);
}
