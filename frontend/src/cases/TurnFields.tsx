import { Labelled } from "../ui/Labelled";
import type { CaseTurn, Expectations } from "./cases";
import { isAboutTool, KINDS, othersIn, type Check, type Kind } from "./checks";
import { Pairs, Rows } from "./Rows";
import { UnknownTool } from "./UnknownTool";

export interface EditedTurn {
  turn: CaseTurn;
  checks: Check[];
}

export const NEW_CHECK: Check = { kind: "criteria", text: "", args: [] };

const DECISIONS = { wait: "Leave it waiting", approve: "Approve it", reject: "Reject it" };
const STATUSES = {
  completed: "With an answer",
  waiting: "Waiting for a person",
  handed_over: "Handed over to a person",
  stopped: "Stopped",
  failed: "Failed",
};

interface Props {
  edited: EditedTurn;
  /** The id of a datalist of the tools' names. */
  tools: string;
  onChange: (edited: EditedTurn) => void;
}

export function TurnFields({ edited: { turn, checks }, tools, onChange }: Props) {
  const change = (changes: Partial<CaseTurn>) => onChange({ turn: { ...turn, ...changes }, checks });
  const attached = turn.attachments?.map((each) => (typeof each === "string" ? each : each.name)) ?? [];
  const others = othersIn(turn.expect).map(([key]) => key);
  return (
    <div className="space-y-3 rounded-xl border p-3">
      <Labelled label="The user says">
        <textarea
          className="input field-sizing-content max-h-40 resize-none"
          required={!attached.length}
          value={turn.message ?? ""}
          onChange={({ target }) => change({ message: target.value })}
        />
      </Labelled>
      {attached.length > 0 && <p className="text-xs wrap-anywhere text-muted">Attached: {attached.join(", ")}</p>}
      <Rows noun="check" rows={checks} blank={NEW_CHECK} onChange={(rows) => onChange({ turn, checks: rows })}>
        {(check, changeCheck) => (
          <CheckFields check={check} takesFocus={!!turn.message} tools={tools} onChange={changeCheck} />
        )}
      </Rows>
      {others.length > 0 && <p className="text-xs text-muted">Its case file also checks: {others.join(", ")}</p>}
      {(turn.expect || checks.length > 0 || turn.decision === "approve") && (
        <div className="grid gap-2 sm:grid-cols-2">
          <Labelled label="If a call needs approval">
            <Choice options={DECISIONS} value={turn.decision ?? "wait"} onChange={(decision) => change({ decision })} />
          </Labelled>
          <Labelled label="It has to end">
            <Choice<NonNullable<Expectations["status"]>>
              options={STATUSES}
              value={turn.expect?.status ?? "completed"}
              onChange={(status) => change({ expect: { ...turn.expect, status } })}
            />
          </Labelled>
        </div>
      )}
    </div>
  );
}

interface CheckProps {
  check: Check;
  /** While it is new. A turn without a message needs that first. */
  takesFocus: boolean;
  tools: string;
  onChange: (check: Check) => void;
}

function CheckFields({ check, takesFocus, tools, onChange }: CheckProps) {
  const { kind, text, args } = check;
  const titles = Object.fromEntries(Object.entries(KINDS).map(([key, { title }]) => [key, title]));
  return (
    <div className="grid gap-2 max-sm:mb-2 max-sm:border-l-2 max-sm:pl-2 sm:grid-cols-[14rem_1fr]">
      <Choice<string>
        label="Kind of check"
        options={titles}
        value={kind}
        onChange={(chosen) => onChange({ ...check, kind: chosen as Kind })}
      />
      <div className="space-y-1">
        <input
          aria-label={KINDS[kind].title}
          placeholder={KINDS[kind].example}
          className="input"
          autoFocus={takesFocus && check === NEW_CHECK}
          list={isAboutTool(kind) ? tools : undefined}
          inputMode={kind === "max_cost_usd" ? "decimal" : undefined}
          value={text}
          onChange={({ target }) => onChange({ ...check, text: target.value })}
        />
        {isAboutTool(kind) && <UnknownTool name={text} />}
      </div>
      {kind === "calls" && (
        <div className="sm:col-start-2">
          <Pairs noun="argument" pairs={args} onChange={(pairs) => onChange({ ...check, args: pairs })} />
        </div>
      )}
    </div>
  );
}

interface ChoiceProps<T extends string> {
  label?: string;
  options: Record<T, string>;
  value: T;
  onChange: (value: T) => void;
}

function Choice<T extends string>({ label, options, value, onChange }: ChoiceProps<T>) {
  return (
    <select aria-label={label} className="input" value={value} onChange={({ target }) => onChange(target.value as T)}>
      {Object.entries<string>(options).map(([key, title]) => (
        <option key={key} value={key}>
          {title}
        </option>
      ))}
    </select>
  );
}
