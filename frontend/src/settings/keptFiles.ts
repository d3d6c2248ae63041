/** Where an agent's files are kept, as its settings decide. */

import type { Config } from "../api/types";

const remembersWithFiles = (config: Config) => Boolean(config.conversation_memory && config.enable_filesystem);

/** An agent that remembers writing a file has to find it again. A choice that was made stays. */
export function withLastingFiles(before: Config, after: Config): Config {
  const isDue = remembersWithFiles(after) && !remembersWithFiles(before) && after.filesystem_backend === undefined;
  return isDue ? { ...after, filesystem_backend: "conversation" } : after;
}

export const worksInNamedFolder = (config: Config) =>
  Boolean(config.enable_filesystem && config.filesystem_backend === "filesystem" && config.filesystem_root_dir);
