/** In a view's answer, the target of a link to a file is its path, percent-encoded. */
export function pathOf(target: string): string | undefined {
  try {
    return /^\/(?!\/)/.test(target) ? decodeURIComponent(target) : undefined;
  } catch {
    return undefined;
  }
}

export const linkedFile = <File extends { path: string; is_linked: boolean }>(files: File[], target: string) =>
  files.find((file) => file.is_linked && file.path === pathOf(target));
