import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, data } from "../api/client";
import type { Workflow } from "../api/types";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { saveFile } from "../ui/files";
import { toast } from "../ui/Toasts";
import { saveNow } from "./autosave";
import { useWorkflow } from "./store";

/** False if that cannot be learnt, since an export has to work for a workflow that cannot be saved. */
async function hasUploads({ id, nodes }: Workflow): Promise<boolean> {
  const shelves = nodes.filter((node) => node.type === "knowledge");
  const listings = shelves.map((node) =>
    data(api.GET("/api/v1/workflows/{id}/nodes/{node}/files", { params: { path: { id, node: node.id } } })).catch(
      () => [],
    ),
  );
  return (await Promise.all(listings)).flat().some((file) => file.can_change);
}

/** The file comes from the server, which takes out any key that was pasted into a setting. */
async function exportWorkflow(workflow: Workflow, withDocuments: boolean) {
  const exported = await data(api.POST("/api/v1/workflow-exports", { body: workflow }));
  const text = `${JSON.stringify(exported, null, 2)}\n`;
  const name = workflow.name?.trim() || workflow.id;
  if (withDocuments) {
    await saveNow();
    const params = { path: { id: workflow.id } };
    saveFile(`${name}.zip`, await data(api.GET("/api/v1/workflows/{id}/archive", { params, parseAs: "blob" })));
  } else {
    saveFile(`${name}.json`, text);
  }
  if (text.includes("[secret]")) toast("The file has [secret] in place of a key that is in a setting.", "bad");
}

export function ExportButton() {
  const workflow = useWorkflow();
  const [isAsking, setIsAsking] = useState(false);
  const begin = useMutation({
    mutationFn: async () => ((await hasUploads(workflow)) ? setIsAsking(true) : exportWorkflow(workflow, false)),
  });
  const choose = useMutation({
    mutationFn: (withDocuments: boolean) => exportWorkflow(workflow, withDocuments),
    onSuccess: () => setIsAsking(false),
  });
  return (
    <>
      <Button look="quiet" icon="export" title="Export" busy={begin.isPending} onClick={() => begin.mutate()}>
        <span className="max-xl:sr-only">Export</span>
      </Button>
      {isAsking && (
        <Dialog
          title="Export its documents too?"
          description="With its uploaded documents, the export is a ZIP file. Anyone who has that file can read them."
          onClose={() => setIsAsking(false)}
        >
          <div className="flex flex-wrap justify-end gap-2">
            <Button disabled={choose.isPending} onClick={() => choose.mutate(false)}>
              The workflow alone
            </Button>
            <Button look="primary" busy={choose.isPending} onClick={() => choose.mutate(true)}>
              With its documents
            </Button>
          </div>
        </Dialog>
      )}
    </>
  );
}
