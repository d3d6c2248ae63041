import type { ReactNode } from "react";

/** A link that a model or a tool wrote. Any address but a web page's or an email's leaves only its text. */
export const OutsideLink = ({ href, children }: { href?: string; children: ReactNode }) =>
  href && /^(https?|mailto):/.test(href) ? (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  ) : (
    children
  );
