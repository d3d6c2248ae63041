import { useState } from "react";
import type { WidgetProps } from "../settings/schema";
import { Button } from "../ui/Button";
import { chooseFiles } from "../ui/files";
import { counted } from "../ui/format";
import { Icon } from "../ui/Icon";
import { chooseFrom, isExcerpt, isUrl, specOf, textOf, useChoosing, useListing } from "./openapi";
import { OperationsDialog } from "./OperationsDialog";

const take = async (file?: File) => chooseFrom(file && (await textOf(file)));

/** Nothing is saved until operations are chosen, so half a URL is never fetched. */
export function OpenApiFileField({ input, node }: WidgetProps) {
  const spec = specOf(node);
  const source = useChoosing((state) => state.source);
  const { data: listing } = useListing(spec);
  const [url, setUrl] = useState("");
  const [isOver, setIsOver] = useState(false);
  const [isReplacing, setIsReplacing] = useState(false);
  const size = isExcerpt(spec)
    ? "The chosen part of a large file"
    : counted(listing?.operations.length ?? 0, "operation");

  return (
    <div
      role="group"
      aria-labelledby={input["aria-labelledby"]}
      className={`space-y-3 rounded-lg border p-3 ${spec && !isReplacing ? "" : "border-dashed"} ${isOver ? "border-accent bg-brand/10" : ""}`}
      onDragOver={(event) => {
        event.preventDefault();
        setIsOver(true);
      }}
      onDragLeave={() => setIsOver(false)}
      onDrop={(event) => {
        event.preventDefault();
        event.stopPropagation();
        setIsOver(false);
        void take(event.dataTransfer.files[0]);
      }}
    >
      {spec && (
        <div className="flex items-center gap-3">
          <Icon name={isUrl(spec) ? "globe" : "file"} className="text-muted" />
          <div className="min-w-0 flex-1">
            <p className="truncate text-sm font-medium">{listing?.title || "OpenAPI file"}</p>
            <p className="truncate text-xs text-muted">{isUrl(spec) ? spec : listing && size}</p>
          </div>
          <Button look="quiet" onClick={() => setIsReplacing(!isReplacing)}>
            {isReplacing ? "Cancel" : "Replace"}
          </Button>
        </div>
      )}
      {(!spec || isReplacing) && (
        <>
          <div className="flex flex-col items-center gap-2 py-2 text-sm text-muted">
            Drop a JSON or YAML file here
            <Button
              icon="upload"
              className="text-ink"
              onClick={() => chooseFiles({ accept: ".json,.yaml,.yml" }, ([file]) => void take(file))}
            >
              Choose a file
            </Button>
          </div>
          <form
            className="flex gap-2"
            onSubmit={(event) => {
              event.preventDefault();
              chooseFrom(url.trim());
            }}
          >
            <input
              id={input.id}
              type="url"
              aria-label="Its URL"
              className="input min-w-0"
              placeholder="Or paste its URL"
              value={url}
              onChange={(event) => setUrl(event.target.value)}
            />
            <Button type="submit" disabled={!url.trim()}>
              Load
            </Button>
          </form>
        </>
      )}
      {source && <OperationsDialog node={node} source={source} onSaved={() => setIsReplacing(false)} />}
    </div>
  );
}
