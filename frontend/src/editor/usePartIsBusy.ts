import { useEditor } from "./store";
import { useCheck } from "./useCheck";

/** Whether a model or tool node is in use right now: by any agent, or by the one given. */
export function usePartIsBusy(): (part: string, agent?: string) => boolean {
  const busy = useEditor((state) => state.activity.busy);
  const edges = useEditor((state) => state.workflow.edges);
  const { tools } = useCheck();
  return (part, agent) =>
    busy.length > 0 &&
    !!edges?.some(({ source, target, label }) => {
      if (source !== part || !label || target !== (agent ?? target)) return false;
      return (
        busy.includes(`${target}/${label}`) || !!tools[part]?.some((name) => busy.includes(`${target}/tool/${name}`))
      );
    });
}
