import { useMutation } from "@tanstack/react-query";
import { useLayoutEffect } from "react";

/** A mutation whose result, or error, is dropped as soon as anything that it `restsOn` changes. Its caller shows both. */
export function useAttempt<Result, Given = void>(restsOn: unknown, mutationFn: (given: Given) => Promise<Result>) {
  const attempt = useMutation({ meta: { showsOwnError: true }, mutationFn });
  const { reset } = attempt;
  const grounds = JSON.stringify(restsOn);
  useLayoutEffect(() => reset, [grounds, reset]);
  return attempt;
}
