import { create } from "zustand";
import type { ApiError } from "../api/client";
import type { Workflow } from "../api/types";
import { saveWorkflow } from "../api/workflows";
import { useEditor } from "./store";

const QUIET_MS = 400;
const RETRY_MS = 3000;

export const useSaving = create<{ state: "saved" | "saving" | "conflict" | "failed"; cause?: string }>(() => ({
  state: "saved",
}));

/** Saves the editor's workflow shortly after each change, and never over a revision that it has not seen. */
export class Autosave {
  private saved: Workflow;
  private latest: Workflow;
  private timer?: ReturnType<typeof setTimeout>;
  private queue = Promise.resolve();

  constructor(
    workflow: Workflow,
    public revision: string,
  ) {
    this.saved = this.latest = workflow;
  }

  get isClean() {
    return this.saved === this.latest;
  }

  /** Returns how to stop. */
  start(): () => void {
    useSaving.setState({ state: "saved" }, true);
    const unsubscribe = useEditor.subscribe(({ workflow }) => {
      if (workflow === this.latest || workflow.id !== this.latest.id) return;
      this.latest = workflow;
      if (useSaving.getState().state === "saved") useSaving.setState({ state: "saving" });
      this.flushIn(QUIET_MS);
    });
    const beforeLeaving = (event: Event) => {
      if (this.isClean) return;
      this.flushIn(0);
      event.preventDefault();
    };
    addEventListener("beforeunload", beforeLeaving);
    return () => {
      unsubscribe();
      removeEventListener("beforeunload", beforeLeaving);
      if (!this.isClean) this.flushIn(0);
    };
  }

  /** Resolves once all changes so far are saved, and rejects if they cannot be. */
  flush(): Promise<void> {
    const saving = this.queue.then(() => this.save());
    this.queue = saving.catch(() => undefined);
    return saving;
  }

  private flushIn(milliseconds: number) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.flush().catch(() => undefined), milliseconds);
  }

  private async save() {
    const workflow = this.latest;
    try {
      if (!this.isClean) this.revision = await saveWorkflow(workflow, this.revision);
      this.saved = workflow;
      this.report({ state: this.isClean ? "saved" : "saving" });
    } catch (error) {
      const { status, message } = error as ApiError;
      this.report({ state: status === 412 ? "conflict" : "failed", cause: message });
      if (!status || status >= 500) this.flushIn(RETRY_MS);
      throw error;
    }
  }

  private report(saving: ReturnType<typeof useSaving.getState>) {
    if (useEditor.getState().workflow === this.latest) useSaving.setState(saving, true);
  }
}
