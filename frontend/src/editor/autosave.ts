import { create } from "zustand";
import type { ApiError } from "../api/client";
import type { NodeTypes, Workflow } from "../api/types";
import { loadWorkflow, saveWorkflow } from "../api/workflows";
import { withPositions } from "./layout";
import { open, useEditor } from "./store";

const QUIET_MS = 400;
const RETRY_MS = 3000;

export const useSaving = create<{ state: "saved" | "saving" | "conflict" | "failed"; cause?: string }>(() => ({
  state: "saved",
}));

/** By workflow id. One outlives its editor, so that leaving the page drops no change that is still unsaved. */
const autosaves = new Map<string, Autosave>();

useEditor.subscribe(({ workflow }) => autosaves.get(workflow.id)?.changed(workflow));
addEventListener("beforeunload", (event) => {
  if ([...autosaves.values()].some((autosave) => !autosave.isClean)) event.preventDefault();
});

export async function openWorkflow(id: string, types: NodeTypes): Promise<Autosave> {
  const autosave = autosaves.get(id) ?? new Autosave(id, types);
  autosaves.set(id, autosave);
  await autosave.open();
  return autosave;
}

/** Saves a workflow shortly after each change, and never over a revision that it has not seen. */
export class Autosave {
  private revision = "";
  private saved?: Workflow;
  private latest?: Workflow;
  /** Sent, but with no answer: the server may have it. */
  private unconfirmed: Workflow[] = [];
  private timer?: ReturnType<typeof setTimeout>;
  private queue = Promise.resolve();

  constructor(
    private id: string,
    private types: NodeTypes,
  ) {}

  get isClean() {
    return this.saved === this.latest;
  }

  async open() {
    if (this.isClean || !this.latest) return this.reload();
    open(this.latest);
    await this.flush().catch(() => undefined);
  }

  /** Takes the stored workflow, in place of any unsaved change. */
  async reload() {
    this.adopt(await loadWorkflow(this.id));
  }

  /** With nothing of its own to lose, a tab takes on what another has saved. */
  async catchUp() {
    const known = this.revision;
    const stored = await loadWorkflow(this.id).catch(() => undefined);
    const isUntouched = this.isClean && this.revision === known && useEditor.getState().workflow.id === this.id;
    if (stored && stored.revision !== known && isUntouched) this.adopt(stored);
  }

  /** For changes that have been saved elsewhere. */
  abandon() {
    this.saved = this.latest;
  }

  changed(workflow: Workflow) {
    if (workflow === this.latest) return;
    this.latest = workflow;
    if (useSaving.getState().state === "saved") this.report({ state: "saving" });
    this.flushIn(QUIET_MS);
  }

  /** Resolves once all changes so far are saved, and rejects if they cannot be. */
  flush(): Promise<void> {
    const saving = this.queue.then(() => this.save());
    this.queue = saving.catch(() => undefined);
    return saving;
  }

  private adopt({ workflow, revision }: { workflow: Workflow; revision: string }) {
    this.revision = revision;
    this.saved = this.latest = withPositions(workflow, this.types);
    open(this.latest);
    this.report({ state: "saved" });
  }

  private flushIn(milliseconds: number) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.flush().catch(() => undefined), milliseconds);
  }

  private async save() {
    const workflow = this.latest;
    try {
      if (this.unconfirmed.length) {
        const stored = await loadWorkflow(this.id);
        if (this.unconfirmed.some((sent) => canonical(sent) === canonical(stored.workflow)))
          this.revision = stored.revision;
        this.unconfirmed = [];
      }
      if (workflow && !this.isClean) this.revision = await saveWorkflow(workflow, this.revision);
      this.saved = workflow;
      this.report({ state: this.isClean ? "saved" : "saving" });
    } catch (error) {
      const { status, message } = error as ApiError;
      const isConflict = status === 412 || status === 404;
      this.report({ state: isConflict ? "conflict" : "failed", cause: message });
      if (workflow && (!status || status >= 500)) {
        this.unconfirmed.push(workflow);
        this.flushIn(RETRY_MS);
      }
      throw isConflict ? new Error("First choose, in the bar at the top, which version to keep.") : error;
    }
  }

  private report(saving: ReturnType<typeof useSaving.getState>) {
    if (useEditor.getState().workflow.id === this.id) useSaving.setState(saving, true);
  }
}

const canonical = (workflow: Workflow) =>
  JSON.stringify(workflow, (_key, value: unknown) =>
    value && typeof value === "object" && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => a.localeCompare(b)))
      : value,
  );
