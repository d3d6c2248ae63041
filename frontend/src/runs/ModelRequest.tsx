import { useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";
import { Fold } from "../ui/Fold";
import { asText, counted } from "../ui/format";
import { Note } from "../ui/Note";

export function ModelRequest({ runId, callId }: { runId: string; callId: string }) {
  const path = { id: runId, call_id: callId };
  const { data: request, error } = useQuery({
    queryKey: ["request", path],
    queryFn: () => data(api.GET("/api/v1/runs/{id}/requests/{call_id}", { params: { path } })),
    staleTime: Infinity,
  });
  if (!request) return error && <Note tone="bad">{error.message}</Note>;
  return (
    <div className="space-y-2">
      <h4 className="text-sm font-medium">What the model saw</h4>
      {request.messages.map(({ role, content, tool_calls, name, images }, index) => (
        <div key={index} className="flex gap-x-3 max-sm:flex-col">
          <span className="shrink-0 pt-2.5 pb-1 text-xs wrap-anywhere text-muted sm:w-28">{name ?? role}</span>
          <pre className="code min-w-0 flex-1">
            {[content, ...tool_calls.map((call) => `→ ${call.name} ${JSON.stringify(call.args)}`)]
              .filter(Boolean)
              .join("\n")}
            {images.map((image, at) =>
              image ? (
                <img key={at} src={image} alt="An image that was sent with this" className="mt-2 max-h-64 rounded-md" />
              ) : (
                "\n[An image was sent here. Its file is not in the database.]"
              ),
            )}
          </pre>
        </div>
      ))}
      {request.tools.length > 0 && (
        <Fold summary={`${counted(request.tools.length, "tool")} on offer`} summaryClassName="h-8 text-muted">
          <pre className="code">{asText(request.tools)}</pre>
        </Fold>
      )}
    </div>
  );
}
