import { useInboxCount } from "./useInbox";

/** The tab's title, after the count of what needs a person. */
export function PageTitle({ text }: { text?: string }) {
  const count = useInboxCount();
  return <title>{`${count ? `(${count}) ` : ""}${text ? `${text} · ` : ""}deepnode`}</title>;
}
