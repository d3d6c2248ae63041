/** The file that a link in a view's answer leads to. The server writes its target as the path, percent-encoded. */
export function linkedFile<File extends { path: string; is_linked: boolean }>(files: File[], target: string) {
  try {
    const path = decodeURIComponent(target);
    return files.find((file) => file.is_linked && file.path === path);
  } catch {
    return undefined;
  }
}
