import { useQuery } from "@tanstack/react-query";
import type { components } from "../api/generated";
import { Note } from "../ui/Note";

/** Its 503 is an answer like any other, which the API client would turn into an error. */
const readiness = async () => (await (await fetch("/api/v1/ready")).json()) as components["schemas"]["Readiness"];

/** For a run that is queued or running: says so if nothing can execute it. */
export function WorkerNotice() {
  const { data } = useQuery({ queryKey: ["ready"], queryFn: readiness, refetchInterval: 3000, gcTime: 0 });
  if (data?.worker !== false) return null;
  return (
    <Note tone="warn">
      No worker is running. Your message is saved, and is answered once you start one with <code>deepnode worker</code>.
    </Note>
  );
}
