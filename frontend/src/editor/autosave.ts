import { create } from "zustand";
import type { ApiError } from "../api/client";
import { placeIn } from "../api/places";
import type { NodeTypes, Workflow } from "../api/types";
import { loadDraft, saveDraft, saveNew, type DraftState } from "../api/workflows";
import { keep, keptAt } from "../ui/useKept";
import { nodeById } from "./graph";
import { withPositions } from "./layout";
import { isSame, withBothChanges } from "./merge";
import { withOwnTitles } from "./names";
import { open, useEditor } from "./store";

const QUIET_MS = 400;
const RETRY_MS = 3000;

export const useSaving = create<{ state: "saved" | "saving" | "conflict" | "deleted" | "failed"; cause?: string }>(
  () => ({
    state: "saved",
  }),
);

/** By workflow id. One outlives its editor, so that leaving the page drops no change that is still unsaved. */
const autosaves = new Map<string, Autosave>();

useEditor.subscribe(({ workflow }) => autosaves.get(workflow.id)?.changed(workflow));
addEventListener("beforeunload", (event) => {
  if ([...autosaves.values()].some((autosave) => !autosave.isClean)) event.preventDefault();
});
addEventListener("pagehide", () => autosaves.forEach((autosave) => autosave.keepForNextPage()));

export async function openWorkflow(id: string, types: NodeTypes): Promise<Autosave> {
  const autosave = autosaves.get(id) ?? new Autosave(id, types);
  autosaves.set(id, autosave);
  await autosave.open();
  return autosave;
}

/** Saves a workflow's draft shortly after each change, and never over a revision that it has not seen. */
export class Autosave {
  private revision = "";
  private draft?: DraftState;
  private saved?: Workflow;
  private latest?: Workflow;
  /** Sent, but with no answer so far: the server may have it. */
  private unconfirmed?: Workflow;
  /** The server refuses a workflow with a key pasted into it, and then the browser must not store it either. */
  private wasRefused = false;
  private timer?: ReturnType<typeof setTimeout>;
  private queue = Promise.resolve();
  /** Where changes that the server lacks wait in the tab, from one page to the next. */
  private place: string;

  constructor(
    private id: string,
    private types: NodeTypes,
  ) {
    this.place = placeIn(id, null, "unsaved");
    Object.assign(this, keptAt(this.place));
    keep(this.place, undefined);
  }

  get isClean() {
    return this.saved === this.latest;
  }

  private get isOnScreen() {
    return useEditor.getState().workflow.id === this.id;
  }

  async open() {
    if (this.isClean) await this.reload();
    if (this.latest && !this.isOnScreen) open(this.latest, this.types);
    this.note(this.draft);
    await this.flush().catch(() => undefined);
  }

  keepForNextPage() {
    const { revision, saved, latest, unconfirmed } = this;
    keep(this.place, this.isClean || this.wasRefused ? undefined : { revision, saved, latest, unconfirmed });
  }

  /** Takes the stored workflow, in place of any unsaved change. */
  async reload() {
    this.adopt(await loadDraft(this.id));
  }

  /** With nothing of its own to lose, a tab takes on what another has saved. */
  async catchUp() {
    const known = this.revision;
    const stored = await loadDraft(this.id).catch((error: ApiError) => {
      if (error.status === 404) this.report({ state: "deleted" });
    });
    const isUntouched = this.isClean && this.revision === known && this.isOnScreen;
    if (!stored || !isUntouched) return;
    if (stored.revision === known) this.note(stored.state);
    else this.adopt(stored);
  }

  /** Saves it again after it was deleted elsewhere. */
  restore() {
    this.revision = "";
    this.saved = undefined;
    this.unconfirmed = undefined;
    return this.flush();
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
    clearTimeout(this.timer);
    const saving = this.queue.then(() => this.save());
    this.queue = saving.catch(() => undefined);
    return saving;
  }

  private adopt({ workflow, revision, state }: Awaited<ReturnType<typeof loadDraft>>) {
    this.note(state);
    const theirs = withPositions(workflow, this.types);
    this.show(theirs, theirs, revision);
    this.report({ state: "saved" });
  }

  /** The editor keeps its selection, and those steps of undo that leave the stored changes alone. */
  private show(workflow: Workflow, theirs: Workflow, revision: string) {
    const [base, { past, future }] = [this.saved, useEditor.getState()];
    [this.revision, this.saved, this.latest] = [revision, theirs, workflow];
    if (!base || !this.isOnScreen) return;
    const rebased = (steps: Workflow[]) =>
      isSame(base, theirs) ? steps : steps.flatMap((step) => withBothChanges(base, step, theirs) ?? []);
    useEditor.setState({ workflow, past: rebased(past), future: rebased(future) });
  }

  private flushIn(milliseconds: number) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.flush().catch(() => undefined), milliseconds);
  }

  /** False if the other tab's changes clash with these. */
  private async takeOnTheirs(): Promise<boolean> {
    const stored = await loadDraft(this.id);
    const theirs = withPositions(stored.workflow, this.types);
    const both = this.saved && this.latest && withBothChanges(this.saved, this.latest, theirs);
    this.note(stored.state);
    if (!both) return false;
    const addedHere = both.nodes.filter((node) => !nodeById(theirs, node.id));
    this.show(withOwnTitles(both, this.types, addedHere), theirs, stored.revision);
    return true;
  }

  private async send(): Promise<void> {
    const workflow = this.latest;
    if (!workflow || this.isClean) return;
    this.unconfirmed = workflow;
    try {
      this.revision ||= await saveNew(workflow);
      const state = await saveDraft(workflow, this.revision);
      this.revision = state.revision;
      this.saved = workflow;
      this.unconfirmed = undefined;
      this.wasRefused = false;
      this.note(state);
    } catch (error) {
      const { status } = error as ApiError;
      if (!status || status >= 500) throw error;
      this.unconfirmed = undefined;
      this.wasRefused ||= status === 422;
      if (status === 412 && (await this.takeOnTheirs())) return this.send();
      throw error;
    }
  }

  private async save() {
    try {
      if (this.unconfirmed) {
        const stored = await loadDraft(this.id);
        if (isSame(this.unconfirmed, stored.workflow))
          [this.revision, this.saved] = [stored.revision, this.unconfirmed];
        this.note(stored.state);
        this.unconfirmed = undefined;
      }
      await this.send();
      this.report({ state: this.isClean ? "saved" : "saving" });
    } catch (error) {
      const { status, message } = error as ApiError;
      const isConflict = status === 412 || status === 404;
      this.report({ state: status === 404 ? "deleted" : isConflict ? "conflict" : "failed", cause: message });
      if (!status || status >= 500) this.flushIn(RETRY_MS);
      throw isConflict ? new Error("First choose, in the bar at the top, what to keep.") : error;
    }
  }

  private note(draft?: DraftState) {
    this.draft = draft;
    if (this.isOnScreen) useEditor.setState({ draft });
  }

  private report(saving: ReturnType<typeof useSaving.getState>) {
    if (this.isOnScreen) useSaving.setState(saving, true);
  }
}

/** Resolves once the open workflow is saved as it is on screen. */
export const saveNow = async () => autosaves.get(useEditor.getState().workflow.id)?.flush();

/** Takes on a change that the server has made to the open workflow. Saving first merges it with what is being typed. */
export async function catchUpNow() {
  await saveNow().catch(() => undefined);
  await autosaves.get(useEditor.getState().workflow.id)?.catchUp();
}
