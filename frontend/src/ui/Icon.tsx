import type { IconDefinition } from "@fortawesome/free-solid-svg-icons";
import { useQuery } from "@tanstack/react-query";
import type { CSSProperties } from "react";
import type { NodeType } from "../api/types";
import { ICONS, type IconName } from "./icons";

function Glyph({ definition, className = "" }: { definition: IconDefinition; className?: string }) {
  const [width, height, , , path] = definition.icon;
  return (
    <svg
      viewBox={`0 0 ${width} ${height}`}
      data-icon={definition.iconName}
      className={`size-[1em] shrink-0 overflow-visible fill-current ${className}`}
      aria-hidden
    >
      <path d={String(path)} />
    </svg>
  );
}

export function Icon({ name, className = "" }: { name: IconName; className?: string }) {
  return <Glyph definition={ICONS[name]} className={name === "spinner" ? `animate-spin ${className}` : className} />;
}

export const tint = (color: string | undefined) => ({ "--tint": color ?? "#64748b" }) as CSSProperties;

/** A node type's Font Awesome icon, in its colour. */
export function NodeIcon({ type, className = "size-8" }: { type: NodeType | undefined; className?: string }) {
  const named = (icons: IconDefinition[]) => icons.find((icon) => icon.iconName === (type?.look.icon ?? "cube"));
  const bundled = named(Object.values(ICONS));
  const all = useQuery({
    queryKey: ["icons"],
    queryFn: async () => Object.values((await import("@fortawesome/free-solid-svg-icons")).fas),
    enabled: !bundled,
    staleTime: Infinity,
  });
  return (
    <span className={`tinted grid shrink-0 place-items-center rounded-lg ${className}`} style={tint(type?.look.color)}>
      <Glyph definition={bundled ?? named(all.data ?? []) ?? ICONS.cube} />
    </span>
  );
}
