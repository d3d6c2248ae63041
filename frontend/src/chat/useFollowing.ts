import { useEffect, useRef } from "react";

/** Keeps the newest text in view, unless the reader has scrolled up. */
export function useFollowing() {
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const isFollowing = useRef(true);
  useEffect(() => {
    const box = scroller.current as HTMLElement;
    let lastTop = 0;
    const onScroll = () => {
      const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 40;
      isFollowing.current = isAtEnd || (isFollowing.current && box.scrollTop >= lastTop);
      lastTop = box.scrollTop;
    };
    const growth = new ResizeObserver(() => isFollowing.current && box.scrollTo({ top: box.scrollHeight }));
    growth.observe(content.current as HTMLElement);
    growth.observe(box);
    box.addEventListener("scroll", onScroll);
    return () => {
      growth.disconnect();
      box.removeEventListener("scroll", onScroll);
    };
  }, []);

  /** Before more is added above this element. A browser keeps the reader's place only away from the very top. */
  function holdPlace(first: Element | null) {
    const box = scroller.current as HTMLElement;
    if (!first) return;
    isFollowing.current = false;
    const place = first.getBoundingClientRect().top;
    const growth = new ResizeObserver(() => {
      if (first.isConnected && !isFollowing.current) box.scrollTop += first.getBoundingClientRect().top - place;
    });
    growth.observe(content.current as HTMLElement);
    // Earlier turns go on growing as their events arrive, so it holds until the reader does something.
    const reading = new AbortController();
    reading.signal.onabort = () => growth.disconnect();
    for (const type of ["wheel", "pointerdown", "keydown"])
      addEventListener(type, () => reading.abort(), { capture: true, signal: reading.signal });
  }

  return { scroller, content, holdPlace, follow: () => void (isFollowing.current = true) };
}
