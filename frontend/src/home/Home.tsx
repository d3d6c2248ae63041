import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, data } from "../api/client";
import { useCredentials, useProviders } from "../api/queries";
import type { Config, Workflow } from "../api/types";
import { createWorkflow, isListOfServers, readWorkflowFile } from "../api/workflows";
import { confirmGrants } from "../editor/Grants";
import { InboxPreview } from "../inbox/InboxPreview";
import { PausedSchedules } from "../schedules/PausedSchedules";
import { ConnectModel } from "../models/ConnectModel";
import { needsModel, readyModel, withModel } from "../models/models";
import { navigate, openWorkflowPage } from "../route";
import { Button } from "../ui/Button";
import { chooseWorkflowFile } from "../ui/files";
import { Note } from "../ui/Note";
import { Page } from "../ui/Page";
import { toast } from "../ui/Toasts";
import { ownZone } from "../ui/ownZone";
import { ReachedTotals } from "../usage/ReachedTotals";
import { Card, GRID } from "./Card";
import { Welcome } from "./Welcome";
import { Workflows } from "./Workflows";

const BLANK: Workflow = { format: 1, id: "workflow", name: "New workflow", nodes: [], edges: [] };

/** In the browser's time zone, so that its schedules and its "today" are those of whoever makes it. */
function inOwnZone(workflow: Workflow): Workflow {
  const timezone = ownZone();
  return timezone ? { ...workflow, timezone } : workflow;
}

/** The starters name OpenAI's transcription model, and most other providers have none. */
function starterWithModel(starter: Workflow, model: Config): Workflow {
  const voiceless = (config: Config) =>
    Object.fromEntries(Object.entries(config).filter(([name]) => name !== "transcription_model"));
  const nodes = starter.nodes.map((node) => (node.config ? { ...node, config: voiceless(node.config) } : node));
  return withModel((model.provider ?? "openai") === "openai" ? starter : { ...starter, nodes }, model);
}

export function Home() {
  const workflows = useQuery({ queryKey: ["workflows"], queryFn: () => data(api.GET("/api/v1/workflows")) });
  const starters = useQuery({ queryKey: ["starters"], queryFn: () => data(api.GET("/api/v1/templates")) }).data;
  const providers = useProviders() ?? [];
  const credentials = useCredentials() ?? [];
  const [withoutModel, setWithoutModel] = useState<Workflow>();

  const create = useMutation({
    mutationFn: createWorkflow,
    onSuccess: openWorkflowPage,
  });
  const importFile = useMutation({
    mutationFn: readWorkflowFile,
    onSuccess: async (imported) => {
      if (!(await confirmGrants(imported))) return;
      if (isListOfServers(imported) && imported.description) toast(imported.description, "bad");
      create.mutate(imported);
    },
  });

  function start(id: string, candidates = providers) {
    const starter = starters?.map(inOwnZone).find((each) => each.id === id);
    const model = readyModel(candidates, credentials);
    if (!starter || create.isPending) return;
    if (!needsModel(starter)) create.mutate(starter);
    else if (model) create.mutate(starterWithModel(starter, model));
    else setWithoutModel(starter);
  }

  const actions = (
    <>
      <div className="flex gap-2 max-sm:order-last max-sm:w-full max-sm:*:flex-1">
        <Button icon="chart" onClick={() => navigate({ view: "usage" })}>
          Usage
        </Button>
        <Button icon="key" onClick={() => navigate({ view: "keys" })}>
          Keys
        </Button>
        <Button icon="import" busy={importFile.isPending} onClick={() => chooseWorkflowFile(importFile.mutate)}>
          Import
        </Button>
      </div>
      <Button
        look={workflows.data?.length ? "primary" : "plain"}
        icon="add"
        disabled={create.isPending}
        onClick={() => create.mutate(inOwnZone(BLANK))}
      >
        Empty canvas
      </Button>
    </>
  );
  return (
    <Page actions={actions}>
      <main className="space-y-9">
        {workflows.error && <Note tone="bad">{workflows.error.message}</Note>}
        <InboxPreview />
        <ReachedTotals workflows={workflows.data ?? []} />
        <PausedSchedules workflows={workflows.data ?? []} />
        {workflows.data?.length === 0 && starters && (
          <Welcome
            ready={providers.filter((provider) => provider.environment_key && provider.suggested_model)}
            onTour={() => start("tour")}
            onStart={(provider) => start("assistant", provider && [provider])}
          />
        )}
        {!!workflows.data?.length && <Workflows workflows={workflows.data} />}
        <section>
          <h2 className="heading">Choose a starter</h2>
          <ul className={GRID}>
            {starters?.map((each) => (
              <Card
                key={each.id}
                title={each.name ?? each.id}
                text={each.description}
                nodeTypes={each.nodes.map((node) => node.type)}
                showsWholeText
                onOpen={() => start(each.id)}
              />
            ))}
          </ul>
        </section>
      </main>
      {withoutModel && (
        <ConnectModel
          onClose={() => setWithoutModel(undefined)}
          onChosen={(model) => create.mutate(starterWithModel(withoutModel, model))}
          onSkip={() => create.mutate(withoutModel)}
        />
      )}
    </Page>
  );
}
