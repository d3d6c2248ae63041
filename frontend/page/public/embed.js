// Adds a chat button to the page that loads it. The chat itself is loaded only when someone opens it.
(() => {
  const address = document.currentScript.src.replace(/\/embed\.js.*$/, "");
  const [holder, button, frame] = ["div", "button", "iframe"].map((tag) => document.createElement(tag));
  const floating = "position:fixed;z-index:2147483000;right:12px;border:0;box-shadow:0 6px 28px #0004;";
  button.style.cssText = `${floating}bottom:12px;height:48px;padding:0 22px;border-radius:24px;cursor:pointer;
    background:#7c3aed;color:#fff;font:600 16px system-ui,sans-serif`;
  frame.style.cssText = `${floating}bottom:72px;width:min(400px,100vw - 24px);height:min(660px,100dvh - 84px);
    border-radius:16px;background:#fff`;
  frame.title = "Chat";

  function show(isOpen) {
    if (isOpen && !frame.src) frame.src = address;
    frame.hidden = !isOpen;
    button.textContent = isOpen ? "Close" : "Chat";
    button.setAttribute("aria-expanded", isOpen);
  }
  button.onclick = () => show(frame.hidden);
  show(false);

  // The site's own styles do not reach into a shadow root.
  holder.attachShadow({ mode: "open" }).append(button, frame);
  if (document.body) document.body.append(holder);
  else document.addEventListener("DOMContentLoaded", () => document.body.append(holder));
})();
