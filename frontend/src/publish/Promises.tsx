import { useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import { saveNow } from "../editor/autosave";
import { useWorkflow } from "../editor/store";
import { DraftNote } from "../releases/DraftNote";
import { visible } from "../ui/format";
import { Icon } from "../ui/Icon";
import { Note } from "../ui/Note";

const LISTS = [
  { title: "Certain, whatever the model does", isCertain: true, icon: "check", look: "text-good" },
  { title: "Not promised", isCertain: false, icon: "warning", look: "text-warn" },
] as const;

const TERMS = [
  { word: /\bguest/, meaning: "A guest is someone you do not know, such as a visitor of the public page." },
  { word: /\bmember/, meaning: "A member is someone whom you have let in." },
  { word: /\baction/, meaning: "An action is a call that changes something outside deepnode." },
  {
    word: /\boutside text/,
    meaning: "Outside text is what a stranger could have written, such as a web page or an attachment.",
  },
];

/** The server's sentences about the live version. */
export function Promises() {
  return (
    <>
      <DraftNote text="What is promised here is about the live version." />
      <Lists />
    </>
  );
}

function Lists() {
  const { id } = useWorkflow();
  const { data: promises = [], error } = useQuery({
    queryKey: ["promises", id],
    queryFn: async () => {
      await saveNow();
      return data(api.GET("/api/v1/workflows/{id}/promises", { params: { path: { id } } }));
    },
    // What was certain the last time may no longer be.
    gcTime: 0,
  });
  if (error) return <Note tone="warn">What is certain about this workflow cannot be listed. {error.message}</Note>;
  const lists = LISTS.map(({ title, isCertain, icon, look }) => {
    const listed = promises.filter((promise) => promise.is_certain === isCertain);
    return (
      listed.length > 0 && (
        <section key={title}>
          <h3 className="heading mb-2">{title}</h3>
          <ul aria-label={title} className="space-y-1.5 text-sm">
            {listed.map(({ text }) => (
              <li key={text} className="flex gap-2.5 wrap-anywhere">
                <Icon name={icon} className={`mt-[3px] ${look}`} />
                {visible(text)}
              </li>
            ))}
          </ul>
        </section>
      )
    );
  });
  const terms = TERMS.filter(({ word }) => promises.some(({ text }) => word.test(text)));
  return (
    <>
      {lists}
      {terms.length > 0 && <p className="text-xs text-muted">{terms.map(({ meaning }) => meaning).join(" ")}</p>}
    </>
  );
}
