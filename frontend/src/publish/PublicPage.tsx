import { useNodeTypes } from "../api/queries";
import { withConfig } from "../editor/graph";
import { edit, useEditor, useWorkflow } from "../editor/store";
import { Form } from "../settings/Form";
import { Note } from "../ui/Note";
import { Snippet } from "../ui/Snippet";
import { Exposure } from "./Exposure";
import { chatOf, pageUrl } from "./public";

export function PublicPage() {
  const workflow = useWorkflow();
  const schema = useNodeTypes().get("trigger_chat")?.config ?? {};
  const hasDraft = useEditor((state) => state.draft?.differs);
  const chat = chatOf(workflow);
  const url = pageUrl(workflow.id);
  if (!chat)
    return <Note tone="plain">The public page needs a Chat trigger. Add one, and connect it to the agent.</Note>;
  // A site that signs its customers in calls the script straight after the tag.
  const tag = `<script src="${url}/embed.js"${chat.config?.identity_credential ? "" : " async"}></script>`;
  return (
    <>
      <Form
        schema={schema}
        config={chat.config ?? {}}
        node={chat}
        onChange={(config, key) => edit((before) => withConfig(before, chat.id, config), `${chat.id}.${key}`)}
      />
      {hasDraft && !!chat.config?.public && (
        <Note tone="plain">Visitors see a change to the page's look once you go live.</Note>
      )}
      {!!chat.config?.public && (
        <>
          <Snippet label="The page" text={url} />
          <Snippet label="The script tag that embeds it" text={tag} />
        </>
      )}
      <Exposure who="Anyone who finds the page" />
    </>
  );
}
