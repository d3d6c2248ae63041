import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, data } from "../api/client";
import { refresh, useCredentials, useProviders } from "../api/queries";
import type { Workflow, WorkflowSummary } from "../api/types";
import { createWorkflow, loadWorkflow, readWorkflowFile } from "../api/workflows";
import { confirmGrants } from "../editor/Grants";
import { ConnectModel } from "../models/ConnectModel";
import { needsModel, readyModel, withModel } from "../models/models";
import { navigate } from "../route";
import { Button } from "../ui/Button";
import { Confirm } from "../ui/Dialog";
import { chooseWorkflowFile } from "../ui/files";
import { formatTime } from "../ui/format";
import logo from "../ui/logo.svg";
import { Menu } from "../ui/Menu";
import { Note } from "../ui/Note";
import { ThemeSwitch } from "../ui/ThemeSwitch";
import { Card } from "./Card";
import { Welcome } from "./Welcome";

const BLANK: Workflow = { format: 1, id: "workflow", name: "New workflow", nodes: [], edges: [] };
const GRID = "mt-3 grid gap-3 sm:grid-cols-2 lg:grid-cols-3";

export function Home() {
  const workflows = useQuery({ queryKey: ["workflows"], queryFn: () => data(api.GET("/api/v1/workflows")) });
  const starters = useQuery({ queryKey: ["starters"], queryFn: () => data(api.GET("/api/v1/templates")) }).data;
  const providers = useProviders() ?? [];
  const credentials = useCredentials() ?? [];
  const [withoutModel, setWithoutModel] = useState<Workflow>();
  const [doomed, setDoomed] = useState<WorkflowSummary>();

  const create = useMutation({
    mutationFn: async (from: Workflow | Promise<Workflow>) => createWorkflow(await from),
    onSuccess: (workflow) => navigate({ workflow }),
  });
  const importFile = useMutation({
    mutationFn: readWorkflowFile,
    onSuccess: async (imported) => (await confirmGrants(imported)) && create.mutate(imported),
  });
  const remove = useMutation({
    mutationFn: (id: string) => api.DELETE("/api/v1/workflows/{id}", { params: { path: { id } } }),
    onSuccess: () => refresh("workflows"),
  });
  const duplicate = ({ id, name }: WorkflowSummary) =>
    create.mutate(loadWorkflow(id).then(({ workflow }) => ({ ...workflow, name: `${name} (copy)`, active: false })));

  function start(id: string, candidates = providers) {
    const starter = starters?.find((each) => each.id === id);
    const model = readyModel(candidates, credentials);
    if (!starter || create.isPending) return;
    if (!needsModel(starter)) create.mutate(starter);
    else if (model) create.mutate(withModel(starter, model));
    else setWithoutModel(starter);
  }

  return (
    <div className="mx-auto max-w-5xl px-6 pb-16">
      <header className="flex h-20 items-center gap-2">
        <img src={logo} alt="" className="size-7" />
        <h1 className="mr-auto ml-0.5 text-lg font-semibold tracking-tight">deepnode</h1>
        <ThemeSwitch />
        <Button icon="import" onClick={() => chooseWorkflowFile(importFile.mutate)}>
          Import
        </Button>
        <Button look={workflows.data?.length ? "primary" : "plain"} icon="add" onClick={() => create.mutate(BLANK)}>
          Empty canvas
        </Button>
      </header>
      <main className="space-y-9">
        {workflows.error && <Note tone="bad">{workflows.error.message}</Note>}
        {workflows.data?.length === 0 && starters && (
          <Welcome
            ready={providers.filter((provider) => provider.environment_key && provider.suggested_model)}
            onTour={() => start("tour")}
            onStart={(provider) => start("assistant", provider && [provider])}
          />
        )}
        {!!workflows.data?.length && (
          <section>
            <h2 className="heading">Your workflows</h2>
            <ul className={GRID}>
              {workflows.data.map((each) => (
                <Card
                  key={each.id}
                  title={each.name}
                  text={each.description}
                  nodeTypes={each.node_types}
                  note={`${each.active ? "Active · " : ""}${formatTime(each.updated_at)}`}
                  onOpen={() => navigate({ workflow: each.id })}
                >
                  <Menu
                    label={`More for ${each.name}`}
                    items={[
                      { icon: "copy", text: "Duplicate", onSelect: () => duplicate(each) },
                      { icon: "trash", text: "Delete", onSelect: () => setDoomed(each) },
                    ]}
                  />
                </Card>
              ))}
            </ul>
          </section>
        )}
        <section>
          <h2 className="heading">Choose a starter</h2>
          <ul className={GRID}>
            {starters?.map((each) => (
              <Card
                key={each.id}
                title={each.name ?? each.id}
                text={each.description}
                nodeTypes={each.nodes.map((node) => node.type)}
                onOpen={() => start(each.id)}
              />
            ))}
          </ul>
        </section>
      </main>
      {withoutModel && (
        <ConnectModel
          onClose={() => setWithoutModel(undefined)}
          onChosen={(model) => create.mutate(withModel(withoutModel, model))}
          onSkip={() => create.mutate(withoutModel)}
        />
      )}
      {doomed && (
        <Confirm
          title={`Delete “${doomed.name}”?`}
          description="This cannot be undone. To keep a copy, open it and export it first."
          action="Delete"
          onConfirm={() => remove.mutate(doomed.id)}
          onClose={() => setDoomed(undefined)}
        />
      )}
    </div>
  );
}
