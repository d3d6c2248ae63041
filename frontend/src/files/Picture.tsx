import { useQuery } from "@tanstack/react-query";
import type { RemoteFile } from "./files";

const asDataUrl = (blob: Blob) =>
  new Promise<string>((resolve) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.readAsDataURL(new Blob([blob], { type: "image/png" }));
  });

/** The file needs the token, so it is fetched, and not left to the browser. */
export function Picture({ file, alt, className }: { file: RemoteFile; alt: string; className?: string }) {
  const { data: url, error } = useQuery({
    queryKey: [...file.key, "picture"],
    queryFn: async () => asDataUrl(await file.load()),
    staleTime: Infinity,
    gcTime: 0,
  });
  if (error) return <span className="text-muted">[Image: {alt}. There is no such file.]</span>;
  return url && <img src={url} alt={alt} className={className} />;
}
