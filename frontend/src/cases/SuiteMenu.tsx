import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { parse } from "yaml";
import { api, data } from "../api/client";
import { saveNow } from "../editor/autosave";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { chooseFiles, saveFile } from "../ui/files";
import { counted } from "../ui/format";
import { ActionForm, TextInput } from "../ui/Labelled";
import { Menu } from "../ui/Menu";
import { Note } from "../ui/Note";
import { quoted, Snippet } from "../ui/Snippet";
import { toast } from "../ui/Toasts";
import type { Case, CaseFile } from "./cases";
import { changeCases } from "./useCases";

async function addFrom(workflow: string, file: File) {
  const read = parse(await file.text()) as Partial<CaseFile> | Case[] | null;
  const { cases, judge } = Array.isArray(read) ? { cases: read, judge: undefined } : (read ?? {});
  if (!Array.isArray(cases)) throw new Error(`${file.name} is not a case file: it has no list of cases.`);
  await changeCases(workflow, (kept) => ({ ...kept, judge: kept.judge ?? judge, cases: [...kept.cases, ...cases] }));
  toast(`Added ${counted(cases.length, "test")}.`);
}

export function useAddFromFile(workflow: string) {
  const adding = useMutation({ mutationFn: (file: File) => addFrom(workflow, file) });
  return () => chooseFiles({ accept: ".json,.yaml,.yml" }, ([file]) => file && adding.mutate(file));
}

interface Props {
  workflow: string;
  file: CaseFile;
}

export function SuiteMenu({ workflow, file }: Props) {
  const [dialog, setDialog] = useState<"download" | "judge">();
  const addFromFile = useAddFromFile(workflow);
  const close = () => setDialog(undefined);
  return (
    <>
      <Menu
        label="More for the tests"
        items={[
          { icon: "download", text: "Download, to run in CI…", onSelect: () => setDialog("download") },
          { icon: "upload", text: "Add from a case file…", onSelect: addFromFile },
          { icon: "microchip", text: "Choose the judge…", onSelect: () => setDialog("judge") },
        ]}
      />
      {dialog === "download" && <Download workflow={workflow} file={file} onClose={close} />}
      {dialog === "judge" && <Judge workflow={workflow} file={file} onClose={close} />}
    </>
  );
}

function Download({ workflow, file, onClose }: Props & { onClose: () => void }) {
  const name = `${workflow}-cases.json`;
  const exporting = useMutation({
    mutationFn: async () => {
      await saveNow();
      const params = { path: { id: workflow } };
      saveFile(`${workflow}.zip`, await data(api.GET("/api/v1/workflows/{id}/archive", { params, parseAs: "blob" })));
    },
  });
  const hasCustomers = file.cases.some((each) => each.made_from);
  return (
    <Dialog
      title="Run the tests in CI"
      description="The workflow's file has the draft and the uploaded documents, and no keys."
      onClose={onClose}
    >
      <div className="flex flex-wrap gap-2">
        <Button icon="download" onClick={() => saveFile(name, `${JSON.stringify(file, null, 2)}\n`)}>
          Download the cases
        </Button>
        <Button icon="download" busy={exporting.isPending} onClick={() => exporting.mutate()}>
          Download the workflow
        </Button>
      </div>
      <Snippet label="Command" text={`deepnode test ${quoted(`${workflow}.zip`)} ${quoted(name)}`} />
      {hasCustomers && (
        <p className="text-sm text-muted">
          Some cases hold real conversations. Forgetting a user does not reach a file that you have downloaded.
        </p>
      )}
    </Dialog>
  );
}

function Judge({ workflow, file, onClose }: Props & { onClose: () => void }) {
  const [judge, setJudge] = useState(file.judge ?? "");
  const save = useMutation({
    mutationFn: () => changeCases(workflow, (kept) => ({ ...kept, judge })),
    onSuccess: onClose,
    meta: { showsOwnError: true },
  });
  return (
    <Dialog
      title="Choose the judge"
      description="It decides the checks that begin with “A model agrees that”. A small model does that badly."
      onClose={onClose}
    >
      <ActionForm onSubmit={save.mutate}>
        <TextInput
          label="Model, as name or provider:name"
          placeholder="The agent's own"
          value={judge}
          onChange={setJudge}
        />
        {save.error && <Note tone="bad">{save.error.message}</Note>}
        <div className="flex justify-end">
          <Button type="submit" look="primary" busy={save.isPending}>
            Save
          </Button>
        </div>
      </ActionForm>
    </Dialog>
  );
}
