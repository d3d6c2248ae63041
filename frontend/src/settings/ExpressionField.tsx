import { autocompletion, type CompletionContext } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { Annotation, Transaction } from "@codemirror/state";
import {
  Decoration,
  EditorView,
  keymap,
  MatchDecorator,
  placeholder,
  tooltips,
  ViewPlugin,
  type ViewUpdate,
} from "@codemirror/view";
import { useEffect, useEffectEvent, useRef } from "react";
import { useNodeTypes } from "../api/queries";
import type { NodeTypes } from "../api/types";
import { renamedIn, titleOf, upstreamOf } from "../editor/graph";
import { inverted, namesOf } from "../editor/names";
import { useEditor, useWorkflow } from "../editor/store";
import type { WidgetProps } from "./schema";

/** These start with room for a few lines. Any other starts with one, and grows. */
const PROSE = ["system_prompt", "text"];

const fromOutside = Annotation.define<true>();
const tags = new MatchDecorator({ regexp: /\{\{.*?\}\}|\{%.*?%\}/g, decoration: Decoration.mark({ class: "tag" }) });

const highlighting = ViewPlugin.define(
  (view) => ({
    marks: tags.createDeco(view),
    update(update: ViewUpdate) {
      this.marks = tags.updateDeco(update, this.marks);
    },
  }),
  { decorations: (plugin) => plugin.marks },
);

const theme = EditorView.theme({
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "inherit", lineHeight: "1.5", maxHeight: "20rem" },
  ".cm-content": { padding: "0", caretColor: "var(--ink)" },
  ".cm-line": { padding: "0" },
  ".cm-placeholder": { color: "var(--muted)" },
  ".tag": { color: "var(--accent)", background: "#7c3aed18", borderRadius: "4px" },
  ".cm-tooltip": {
    background: "var(--panel)",
    border: "1px solid var(--line)",
    borderRadius: "8px",
    overflow: "hidden",
  },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "4px 8px", fontSize: "12px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": { background: "#7c3aed", color: "white" },
  ".cm-completionDetail": { fontFamily: "var(--font-sans)", fontStyle: "normal", marginLeft: "1em" },
});

function complete(context: CompletionContext, nodeId: string, types: NodeTypes) {
  const typed = context.matchBefore(/\{\{\s*[\w.\u00c0-\uffff]*/);
  if (!typed) return null;
  const { workflow } = useEditor.getState();
  const names = namesOf(workflow, types);
  const ports = upstreamOf(workflow, nodeId).flatMap((node) => {
    const type = types.get(node.type);
    const outputs = type?.kind === "step" ? type.outputs : [];
    return outputs.map(({ name }) => ({
      label: `${names.get(node.id) ?? node.id}.${name}`,
      detail: titleOf(node, types),
      boost: Number(name === "output"),
    }));
  });
  const always = [
    { label: "trigger.text", detail: "The message", boost: 1 },
    { label: "today", detail: "The date" },
    { label: "now", detail: "The date and time" },
    { label: "trigger.payload", detail: "The message's details" },
    { label: "user", detail: "Who sent it" },
  ];
  const before = typed.text.startsWith("{{ ") ? "" : " ";
  const after = /^\s*\}\}/.test(context.state.sliceDoc(context.pos, context.pos + 4)) ? "" : " }}";
  return {
    from: typed.from + typed.text.search(/[\w.\u00c0-\uffff]*$/),
    options: [...ports, ...always].map((option) => ({ ...option, apply: before + option.label + after })),
  };
}

/** A prompt editor that completes `{{ node.port }}`. */
export function ExpressionField({ field, value, onChange, input, node }: WidgetProps) {
  const types = useNodeTypes();
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const names = namesOf(useWorkflow(), types);
  const stored = String(value ?? "").replace(/\r\n?/g, "\n");
  const text = renamedIn(stored, names);
  const report = useEffectEvent((typed: string) => onChange(renamedIn(typed, inverted(names))));
  // An id that was typed by hand stays as it is, so that the text does not change under the cursor.
  const meansTheSame = useEffectEvent(
    (typed: string) => typed === text || renamedIn(typed, inverted(names)) === stored,
  );
  const { "aria-labelledby": labelledBy, "aria-describedby": describedBy } = input;

  useEffect(() => {
    const editor = new EditorView({
      parent: parent.current as HTMLElement,
      extensions: [
        history(),
        keymap.of([...defaultKeymap, ...historyKeymap]),
        autocompletion({
          override: [(context) => complete(context, node.id, types)],
          icons: false,
          interactionDelay: 0,
        }),
        tooltips({ parent: document.body }),
        placeholder("Type {{ to insert a value"),
        highlighting,
        theme,
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({
          "aria-labelledby": labelledBy,
          "aria-describedby": describedBy,
          tabindex: "0",
        }),
        EditorView.updateListener.of(({ docChanged, state, transactions }) => {
          if (docChanged && !transactions.some((each) => each.annotation(fromOutside))) report(state.doc.toString());
        }),
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, [node.id, types, labelledBy, describedBy]);

  useEffect(() => {
    const editor = view.current;
    if (!editor || meansTheSame(editor.state.doc.toString())) return;
    editor.dispatch({
      changes: { from: 0, to: editor.state.doc.length, insert: text },
      annotations: [fromOutside.of(true), Transaction.addToHistory.of(false)],
    });
  }, [text]);

  return (
    <div
      ref={parent}
      className={`input outline-accent focus-within:outline-2 ${PROSE.includes(field.key) ? "[&_.cm-content]:min-h-18!" : ""} ${input["aria-invalid"] ? "border-bad" : ""}`}
    />
  );
}
