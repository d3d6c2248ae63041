/** A declaration's help text, in which backticks mark code. */
export function Help({ text = "", id }: { text?: string; id?: string }) {
  return (
    <p id={id} className="text-xs leading-normal text-muted">
      {text.split("`").map((part, index) =>
        index % 2 ? (
          <code key={index} className="text-[11px]">
            {part}
          </code>
        ) : (
          part
        ),
      )}
    </p>
  );
}
