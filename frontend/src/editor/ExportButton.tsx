import { useMutation } from "@tanstack/react-query";
import { api, data } from "../api/client";
import type { Workflow } from "../api/types";
import { Button } from "../ui/Button";
import { saveFile } from "../ui/files";
import { toast } from "../ui/Toasts";
import { useWorkflow } from "./store";

/** The file comes from the server, which takes out any key that was pasted into a setting. */
export function ExportButton() {
  const workflow = useWorkflow();
  const exporting = useMutation({
    mutationFn: (body: Workflow) => data(api.POST("/api/v1/workflow-exports", { body })),
    onSuccess: (exported) => {
      const text = `${JSON.stringify(exported, null, 2)}\n`;
      saveFile(`${exported.id}.json`, text);
      if (text.includes("[secret]")) toast("The file has [secret] in place of a key that is in a setting.", "bad");
    },
  });
  return (
    <Button look="quiet" icon="export" busy={exporting.isPending} onClick={() => exporting.mutate(workflow)}>
      <span className="max-xl:sr-only">Export</span>
    </Button>
  );
}
