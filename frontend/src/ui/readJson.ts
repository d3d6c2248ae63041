const TOKEN = /("(?:[^"\\]|\\.)*")(\s*:)?|-?\d[\d.eE+-]*/g;

function keysIn(value: unknown): number {
  if (typeof value !== "object" || value === null) return 0;
  const own = Array.isArray(value) ? 0 : Object.keys(value).length;
  return Object.values(value).reduce((sum: number, each) => sum + keysIn(each), own);
}

/**
 * The object or list that a text holds, for a person to read, or else undefined.
 *
 * People decide by it. So its numbers stay as they were written, and a text that names a key twice is not read.
 */
export function readJson(text: string): object | undefined {
  if (!/^\s*[[{]/.test(text)) return undefined;
  try {
    JSON.parse(text);
    let keys = 0;
    const exact = text.replace(TOKEN, (token, quoted?: string, colon?: string) => {
      if (colon) keys++;
      return quoted ? token : `"${token}"`;
    });
    const value = JSON.parse(exact) as object;
    return keysIn(value) === keys ? value : undefined;
  } catch {
    return undefined;
  }
}
