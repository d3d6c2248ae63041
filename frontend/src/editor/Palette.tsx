import { useState } from "react";
import { useNodeTypes } from "../api/queries";
import { isEnter } from "../ui/enter";
import { NodeIcon } from "../ui/Icon";
import { matches, Search } from "../ui/Search";
import { useAddNode } from "./useAddNode";

export const DRAGGED_TYPE = "application/x-deepnode-type";

const GROUPS = { trigger: "Triggers", step: "Agents and steps", model: "Models", tool: "Tools" };

export function Palette() {
  const [search, setSearch] = useState("");
  const addNode = useAddNode();
  const found = [...useNodeTypes().values()]
    .filter((type) =>
      matches([type.title, type.type, type.kind, type.description, ...(type.look.keywords ?? [])].join(" "), search),
    )
    .sort((a, b) => a.title.localeCompare(b.title));
  const best =
    found.find((type) => type.look.keywords?.includes(search.trim().toLowerCase())) ??
    found.find((type) => matches(type.title, search)) ??
    found[0];

  return (
    <nav
      aria-label="Nodes"
      className="flex shrink-0 flex-col bg-panel max-[900px]:border-b min-[900px]:w-48 min-[900px]:border-r min-[1700px]:w-56"
    >
      <Search
        id="palette-search"
        label="Search nodes"
        className="m-2.5 mb-0 max-[900px]:hidden"
        value={search}
        onChange={setSearch}
        onKeyDown={(event) => {
          if (!isEnter(event) || !search || !best) return;
          addNode(best);
          setSearch("");
        }}
      />
      <div className="flex-1 overflow-auto p-1.5 max-[900px]:flex min-[900px]:pt-0">
        {Object.entries(GROUPS).map(([kind, title]) => {
          const types = found.filter((type) => type.kind === kind);
          return (
            types.length > 0 && (
              <div key={kind} className="max-[900px]:flex">
                <h2 className="heading px-2 pt-3 pb-1 max-[900px]:hidden">{title}</h2>
                {types.map((type) => (
                  <button
                    key={type.type}
                    draggable
                    title={type.description.replaceAll("`", "")}
                    onDragStart={(event) => event.dataTransfer.setData(DRAGGED_TYPE, type.type)}
                    onClick={() => addNode(type)}
                    className="flex w-full cursor-grab items-center gap-2.5 rounded-lg px-2 py-[3px] text-left text-sm font-medium outline-offset-[-2px] max-[900px]:whitespace-nowrap min-[1700px]:py-1.5 hover:bg-sunken"
                  >
                    <NodeIcon type={type} className="size-6 text-xs" />
                    {type.title}
                  </button>
                ))}
              </div>
            )
          );
        })}
        {!found.length && <p className="p-2 text-sm text-muted">No node matches “{search}”.</p>}
      </div>
    </nav>
  );
}
