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

  /** Before more is added above. A browser keeps the reader's place, except at the very top. */
  function holdPlace() {
    isFollowing.current = false;
    if (scroller.current) scroller.current.scrollTop ||= 1;
  }

  return { scroller, content, holdPlace, follow: () => void (isFollowing.current = true) };
}
