import { useMutation } from "@tanstack/react-query";
import { useId, useState } from "react";
import { placeIn } from "../api/places";
import { useCheck } from "../editor/useCheck";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Fold } from "../ui/Fold";
import { ActionForm, TextInput } from "../ui/Labelled";
import { Note } from "../ui/Note";
import { Switch } from "../ui/Switch";
import { useKept } from "../ui/useKept";
import { withTurns, type Case, type CaseTurn } from "./cases";
import { checksOf, expectationsOf, fromPairs, type Pair } from "./checks";
import { Pairs, Rows } from "./Rows";
import { StubFields, stubRows, stubsOf } from "./StubFields";
import { NEW_CHECK, TurnFields, type EditedTurn } from "./TurnFields";
import { ChangedElsewhere, saveCase } from "./useCases";

interface Props {
  workflow: string;
  /** One without an id is new. */
  given: Case;
  title: string;
  description?: string;
  onSaved?: (id: string | undefined) => void;
  onClose: () => void;
}

/** The last turn is what a test is about, so it always offers a check. */
function toEdit(turn: CaseTurn, index: number, all: CaseTurn[]): EditedTurn {
  const checks = checksOf(turn.expect);
  return { turn, checks: checks.length || index < all.length - 1 ? checks : [NEW_CHECK] };
}

function editOf(opened: Case) {
  const about = withTurns(opened);
  const claims: Pair[] = Object.entries(opened.claims ?? {});
  return { opened, about, turns: about.turns.map(toEdit), stubs: stubRows(opened.stubs), claims };
}

type CaseEdit = ReturnType<typeof editOf>;

/** The one that has been neither saved nor given up. */
export const useCaseEdit = (workflow: string) => useKept<CaseEdit>(placeIn(workflow, null, "case"));

export function CaseDialog({ workflow, given, title, description, onSaved, onClose }: Props) {
  const [untouched] = useState(() => editOf(given));
  const [kept, keep] = useCaseEdit(workflow);
  const isResumed = kept && kept.opened.id === given.id;
  const edit = isResumed ? kept : untouched;
  const { opened, about, turns, stubs, claims } = edit;
  const change = (changes: Partial<CaseEdit>) => keep({ ...edit, ...changes });
  const changeAbout = (changes: Partial<Case>) => change({ about: { ...about, ...changes } });
  const tools = useId();
  const toolNames = new Set([...Object.values(useCheck().tools).flat(), ...Object.keys(opened.stubs ?? {})]);

  function close() {
    if (isResumed) keep(undefined);
    onClose();
  }

  const edited = (): Case => ({
    ...about,
    claims: fromPairs(claims, "claim"),
    stubs: stubsOf(stubs),
    turns: turns.map(({ turn, checks }) => ({ ...turn, expect: expectationsOf(checks, turn.expect) })),
  });
  const save = useMutation({
    mutationFn: (overAny: boolean) => saveCase(workflow, edited(), opened, overAny),
    onSuccess: (id) => {
      onSaved?.(id);
      close();
    },
    meta: { showsOwnError: true },
  });

  return (
    <Dialog wide title={title} description={description} onClose={close}>
      <ActionForm onSubmit={() => save.mutate(false)}>
        <TextInput label="Name" required value={about.name} onChange={(name) => changeAbout({ name })} />
        {about.note && <Note tone="plain">{about.note}</Note>}
        <Rows<EditedTurn>
          noun="message"
          rows={turns}
          blank={{ turn: {}, checks: [NEW_CHECK] }}
          onChange={(turns) => change({ turns })}
        >
          {(turn, onChange) => <TurnFields edited={turn} tools={tools} onChange={onChange} />}
        </Rows>
        <Fold summary={`Stubs (${stubs.length})`} summaryClassName="font-medium">
          <p className="my-2 text-xs text-muted">
            A stub answers in its tool's place. Without one, a look-up really runs, and an action is not sent.
          </p>
          <StubFields rows={stubs} tools={tools} onChange={(stubs) => change({ stubs })} />
        </Fold>
        <Fold
          summary={`The user (${about.guest ? "a guest" : "a member"}), and repeats`}
          summaryClassName="font-medium"
        >
          <div className="mt-3 space-y-3">
            <label className="flex items-center gap-2.5 text-sm">
              <Switch checked={!!about.guest} onCheckedChange={(guest) => changeAbout({ guest })} />A guest's rules
              apply
            </label>
            <Pairs noun="claim" pairs={claims} onChange={(claims) => change({ claims })} />
            <TextInput
              label="How often it is run. It has to pass every time."
              type="number"
              min={1}
              max={20}
              placeholder="1"
              value={about.repeats ?? ""}
              onChange={(typed) => changeAbout({ repeats: typed ? Number(typed) : undefined })}
            />
          </div>
        </Fold>
        <datalist id={tools}>
          {[...toolNames].map((name) => (
            <option key={name} value={name} />
          ))}
        </datalist>
        <div className="sticky -bottom-5 -mx-5 -mb-5 flex flex-wrap justify-end gap-2 rounded-b-xl border-t bg-panel px-5 py-3">
          {save.error && (
            <div className="w-full">
              <Note tone="bad">{save.error.message}</Note>
            </div>
          )}
          <Button onClick={close}>Cancel</Button>
          {save.error instanceof ChangedElsewhere ? (
            <Button look="danger" onClick={() => save.mutate(true)}>
              {save.error.remedy}
            </Button>
          ) : (
            <Button type="submit" look="primary" disabled={!turns.length} busy={save.isPending}>
              Save
            </Button>
          )}
        </div>
      </ActionForm>
    </Dialog>
  );
}
