import { useEffect, useState } from "react";
import { fileOf } from "./server";

// SVG is left out, since it can hold scripts.
export const isPicture = (path: string) => /\.(png|jpe?g|gif|webp)$/i.test(path);
export const nameOf = (path: string) => path.slice(path.lastIndexOf("/") + 1);

export async function save(runId: string, path: string) {
  const href = URL.createObjectURL(await fileOf(runId, path));
  Object.assign(document.createElement("a"), { href, download: nameOf(path) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The file needs the visitor's secret, so it is fetched, and not left to the browser. */
export function Picture({ runId, path, alt }: { runId: string; path: string; alt: string }) {
  const [url, setUrl] = useState<string>();
  useEffect(() => {
    const made = fileOf(runId, path).then(URL.createObjectURL);
    made.then(setUrl, () => undefined); // Its download button says why.
    return () => void made.then(URL.revokeObjectURL, () => undefined);
  }, [runId, path]);
  return url ? <img src={url} alt={alt} /> : alt;
}
