import { useEffect } from "react";
import { readWorkflowFile } from "../api/workflows";
import { toast } from "../ui/Toasts";
import { copyOf, fragmentOf, merged, without, type Fragment } from "./graph";
import { confirmGrants } from "./Grants";
import { edit, redo, undo, useEditor } from "./store";

const isTyping = ({ target }: Event) =>
  target instanceof Element &&
  !!target.closest("input:not([type=checkbox]), textarea, select, [contenteditable=true], [role=dialog]");

// The focus falls to the page after a click on plain text too, and Backspace must not delete a node then.
let wasCanvasClickedLast = false;

export function paste(fragment: Fragment) {
  const copy = copyOf(fragment, useEditor.getState().workflow);
  edit((workflow) => merged(workflow, copy));
  useEditor.setState({ selected: new Set(copy.nodes.map((node) => node.id)) });
}

function onKey(event: KeyboardEvent) {
  if (isTyping(event)) return;
  const { workflow, selected } = useEditor.getState();
  const isOnCanvas =
    (event.target === document.body && wasCanvasClickedLast) || !!(event.target as Element).closest(".react-flow");
  const keys = `${event.ctrlKey || event.metaKey ? "mod+" : ""}${event.shiftKey ? "shift+" : ""}${event.key.toLowerCase()}`;
  const remove = isOnCanvas && selected.size ? () => edit((before) => without(before, selected)) : undefined;
  const actions: Record<string, (() => void) | undefined> = {
    "mod+z": undo,
    "mod+shift+z": redo,
    "mod+y": redo,
    "mod+a": () => useEditor.setState({ selected: new Set(workflow.nodes.map((node) => node.id)) }),
    "mod+d": selected.size ? () => paste(fragmentOf(workflow, selected)) : undefined,
    "/": () => document.getElementById("palette-search")?.focus(),
    delete: remove,
    backspace: remove,
  };
  if (actions[keys]) event.preventDefault();
  actions[keys]?.();
}

/** The clipboard holds a small workflow file, so nodes can be pasted into another tab too. */
function onCopy(event: ClipboardEvent) {
  const { workflow, selected } = useEditor.getState();
  const fragment = fragmentOf(workflow, selected);
  if (isTyping(event) || String(getSelection()) || !fragment.nodes.length) return;
  event.preventDefault();
  event.clipboardData?.setData("text/plain", JSON.stringify({ format: 1, id: "copied", ...fragment }, null, 2));
  if (event.type === "cut") edit((before) => without(before, selected));
}

function onPaste(event: ClipboardEvent) {
  const text = event.clipboardData?.getData("text/plain") ?? "";
  if (isTyping(event) || !text.includes("nodes")) return;
  readWorkflowFile(new File([text], "The clipboard")).then(
    (copied) => confirmGrants(copied).then((isAccepted) => isAccepted && paste(copied)),
    (error: Error) => toast(error.message, "bad"),
  );
}

export function useShortcuts() {
  useEffect(() => {
    const listening = new AbortController();
    const options = { signal: listening.signal };
    document.addEventListener("keydown", onKey, options);
    const onPointer = ({ target }: Event) => (wasCanvasClickedLast = !!(target as Element).closest(".react-flow"));
    document.addEventListener("pointerdown", onPointer, { ...options, capture: true });
    document.addEventListener("copy", onCopy, options);
    document.addEventListener("cut", onCopy, options);
    document.addEventListener("paste", onPaste, options);
    return () => listening.abort();
  }, []);
}
