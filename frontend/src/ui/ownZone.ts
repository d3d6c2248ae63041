/** The browser's time zone. It is empty for UTC, which is also what browsers say that keep theirs to themselves. */
export function ownZone(): string {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone as string | undefined;
  return zone?.includes("/") && !zone.startsWith("Etc/U") ? zone : "";
}
