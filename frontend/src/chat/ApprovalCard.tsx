import { useMutation } from "@tanstack/react-query";
import { createContext, type ReactNode } from "react";
import { api } from "../api/client";
import { refresh } from "../api/queries";
import { useIsStaff } from "../api/signedIn";
import type { Approval, Decision, Remember, Run, WaitingCall } from "../api/types";
import { catchUpNow } from "../editor/autosave";
import { Button } from "../ui/Button";
import { asText, formatTime, visible, withLineEndsOf } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Note } from "../ui/Note";
import { useSettledCards } from "../ui/useSettledCards";
import { Actions } from "./Actions";
import { Arguments } from "./Arguments";
import { CHOICES, Choices } from "./Choices";
import { sendingCardOf, useCardDrafts, type CardDraft, type Verdict } from "./Unsent";

/** Text stays text. Any other argument was shown as JSON, and is read back as such. */
function edited(approval: Approval, typed: Record<string, string>): Record<string, unknown> {
  const changes = Object.entries(typed).map(([name, text]) => {
    const original = approval.args[name];
    try {
      return [
        name,
        typeof original === "string" ? withLineEndsOf(original, text) : (JSON.parse(text) as unknown),
      ] as const;
    } catch {
      throw new Error(`${name} is not valid JSON.`);
    }
  });
  return { ...approval.args, ...Object.fromEntries(changes) };
}

const Reason = ({ approval: { reason } }: { approval: Pick<Approval, "reason"> }) =>
  reason && <p className="text-sm wrap-anywhere text-muted">{visible(reason.text)}</p>;

interface Props {
  run: Run;
  approval: WaitingCall;
  asker: string;
  /** What else the decision rests on. It stands above the buttons. */
  children?: ReactNode;
}

export function ApprovalCard({ run, approval, asker, children }: Props) {
  const isStaff = useIsStaff();
  const [drafts, setDraft] = useCardDrafts(run);
  const isSettled = useSettledCards();
  const decide = useMutation({
    mutationKey: sendingCardOf(run),
    meta: { showsOwnError: true },
    mutationFn: async ({
      mode: decision = "approve",
      typed = {},
      reason = "",
      remember,
    }: CardDraft & { remember?: Remember }) => {
      const details = {
        approve: {},
        edit: { args: decision === "edit" ? edited(approval, typed) : null },
        reject: { reason },
      };
      const body = { approval_id: approval.id, decision, remember, ...details[decision] };
      await api.POST("/api/v1/runs/{id}/decisions", { params: { path: { id: run.run_id } }, body });
      if (remember && remember !== "conversation") void catchUpNow();
    },
    onSuccess: () => setDraft(approval.id),
    onSettled: () => refresh("runs"),
  });
  const isDecided = decide.isPending || decide.isSuccess;
  // Until the card goes, it shows what was sent.
  const draft: CardDraft = (isDecided ? decide.variables : drafts[approval.id]) ?? {};
  const { mode = "approve", typed = {}, reason = "" } = draft;
  const change = (changes: CardDraft) => setDraft(approval.id, { ...draft, ...changes });
  const open = Object.entries(approval.args).filter(([name]) => !approval.fixed.includes(name));
  const fixed = Object.fromEntries(approval.fixed.map((name) => [name, approval.args[name]]));
  // The others change the workflow.
  const choices = approval.choices.filter((choice) => !isStaff || choice === "conversation");

  return (
    <form
      aria-label={`Approval of ${approval.tool}`}
      className="space-y-3 rounded-xl border border-amber/60 p-3 shadow-sm"
      onSubmit={(event) => {
        event.preventDefault();
        decide.mutate(draft);
      }}
    >
      <p className="flex items-center gap-2 text-sm">
        <Icon name="pause" className="text-warn" />
        <span className="wrap-anywhere">
          <b className="font-semibold">{asker}</b> asks to run{" "}
          <code className="text-xs font-semibold">{approval.tool}</code>
        </span>
      </p>
      <Reason approval={approval} />
      {approval.tool_change && <Note tone="warn">{approval.tool_change}</Note>}
      {approval.is_repeat && (
        <Note tone="bad">
          <b className="font-semibold">This repeats a call that was made before.</b> If you approve it, it may take
          effect twice.
        </Note>
      )}
      {mode === "edit" ? (
        open.map(([name, value], index) => (
          <label key={name} className="block">
            <span className="mb-0.5 block text-xs text-muted">{name}</span>
            <textarea
              autoFocus={index === 0}
              className="input block field-sizing-content max-h-64 font-mono text-xs"
              value={typed[name] ?? asText(value)}
              onChange={(event) => change({ typed: { ...typed, [name]: event.target.value } })}
            />
          </label>
        ))
      ) : (
        <Arguments args={approval.args} fixed={approval.fixed} />
      )}
      {mode === "edit" && approval.fixed.length > 0 && <Arguments args={fixed} fixed={approval.fixed} />}
      {approval.earlier_actions.length > 0 && (
        <div>
          <p className="text-xs text-muted">Earlier in this conversation</p>
          <Actions label="Earlier actions" actions={approval.earlier_actions} />
        </div>
      )}
      {children}
      {mode === "reject" && (
        <input
          autoFocus
          className="input"
          aria-label="Reason"
          placeholder="Tell the agent why (optional)"
          value={reason}
          onChange={(event) => change({ reason: event.target.value })}
        />
      )}
      {approval.expires_at && (
        <p className="text-xs text-muted">It is rejected if nobody decides by {formatTime(approval.expires_at)}.</p>
      )}
      {decide.error && <Note tone="bad">{decide.error.message}</Note>}
      <div className="flex flex-wrap gap-2">
        <Button
          type="submit"
          look={mode === "reject" ? "danger" : "primary"}
          icon={mode === "reject" ? "close" : "check"}
          busy={isDecided}
          disabled={!isSettled && mode !== "reject"}
        >
          {{ approve: "Approve", edit: "Run with changes", reject: "Reject this call" }[mode]}
        </Button>
        {mode === "approve" ? (
          <>
            {!isStaff && (
              <Button icon="edit" disabled={isDecided || !open.length} onClick={() => change({ mode: "edit" })}>
                Edit
              </Button>
            )}
            <Button icon="close" disabled={isDecided} onClick={() => change({ mode: "reject" })}>
              Reject
            </Button>
          </>
        ) : (
          <Button look="quiet" disabled={isDecided} onClick={() => change({ mode: "approve" })}>
            Back
          </Button>
        )}
      </div>
      {mode === "approve" && choices.length > 0 && (
        <Choices
          choices={choices}
          disabled={!isSettled || isDecided}
          onChoose={(remember) => decide.mutate({ remember })}
        />
      )}
    </form>
  );
}

const VERDICTS = {
  approve: { text: "Approved", icon: "check", look: "text-good" },
  edit: { text: "Approved with changes", icon: "edit", look: "text-good" },
  reject: { text: "Rejected", icon: "close", look: "text-bad" },
  none: { text: "Never decided", icon: "minus", look: "text-muted" },
} as const;

/** The decisions of the run that is being shown. */
export const DecisionsContext = createContext<Decision[]>([]);

export const Signature = ({ decision: { by, at } }: { decision: Decision }) =>
  by &&
  at && (
    <p className="text-xs wrap-anywhere text-muted">
      By {by}, {formatTime(at)}
    </p>
  );

/** Without a decision, it is of a call whose run ended while it waited. */
export function DecidedCard({ approval, decision }: { approval: Approval; decision?: Decision }) {
  const { text, icon, look } = VERDICTS[decision ? (decision.decision as Verdict) : "none"];
  return (
    <div role="group" aria-label={`${text}: ${approval.tool}`} className="space-y-3 rounded-xl border bg-panel p-3">
      <p className="flex items-center gap-2 text-sm">
        <Icon name={icon} className={look} />
        <span className="wrap-anywhere">
          <b className="font-semibold">{text}:</b> <code className="text-xs font-semibold">{approval.tool}</code>
        </span>
      </p>
      <Reason approval={approval} />
      <Arguments args={decision?.args ?? approval.args} fixed={approval.fixed} />
      {decision?.reason && <p className="text-sm wrap-anywhere text-muted">“{decision.reason}”</p>}
      {decision?.remember && <p className="text-sm text-muted">{CHOICES[decision.remember].chosen}</p>}
      {decision && <Signature decision={decision} />}
    </div>
  );
}
