import { Button } from "./Button";

interface Props {
  list: { hasNextPage: boolean; isFetchingNextPage: boolean; fetchNextPage: () => Promise<unknown> };
  label: string;
}

/** Fetches a list's next page, if it has one. */
export function NextPage({ list, label }: Props) {
  if (!list.hasNextPage) return null;
  return (
    <Button look="quiet" className="w-full" busy={list.isFetchingNextPage} onClick={() => void list.fetchNextPage()}>
      {label}
    </Button>
  );
}
