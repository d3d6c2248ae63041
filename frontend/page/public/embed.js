// Adds a chat button to the page that loads it. The chat itself is loaded only when someone opens it.
((settings) => {
  const address = document.currentScript.src.replace(/\/embed\.js.*$/, "");
  const [holder, button, frame] = ["div", "button", "iframe"].map((tag) => document.createElement(tag));
  /** A token, a function that gets a fresh one, or null. */
  let identity = null;
  /** How often the site has said who the visitor is. One function may fetch the tokens of one person after another. */
  let namings = 0;
  let isFrameReady = false;

  window.deepnode = {
    // An empty token is sent, and refused. Only `logout` makes a visitor anonymous.
    identify: (tokenOrFunction) => nameVisitor(tokenOrFunction ?? ""),
    logout: () => nameVisitor(null),
  };
  if (!settings) return console.info(`The chat at ${address} is switched off, so it has no button.`);

  /** The site keeps it, since a browser may let a frame store nothing, or only until it is closed. */
  function visitorSecret() {
    const key = `deepnode.visitor.${address}`;
    const bytes = crypto.getRandomValues(new Uint8Array(20));
    const fresh = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    try {
      localStorage.setItem(key, localStorage.getItem(key) ?? fresh);
      return localStorage.getItem(key);
    } catch {
      return fresh;
    }
  }

  async function tokenOf(given) {
    try {
      return String((typeof given === "function" ? await given() : given) ?? "");
    } catch (error) {
      console.error("The function that was given to deepnode.identify has failed.", error);
      return "";
    }
  }

  function nameVisitor(given) {
    identity = given;
    namings += 1;
    introduceVisitor();
  }

  async function introduceVisitor() {
    if (!isFrameReady) return;
    const naming = namings;
    const token = identity === null ? null : await tokenOf(identity);
    // They may have signed out while their token was fetched.
    if (naming === namings)
      frame.contentWindow.postMessage({ secret: visitorSecret(), token }, new URL(address).origin);
  }

  // The chat asks when it has loaded, and again when its token is refused.
  addEventListener("message", ({ source, data }) => {
    if (source !== frame.contentWindow || data !== "deepnode:who") return;
    isFrameReady = true;
    frame.style.background = "none"; // White would show at the round corners of a dark chat.
    introduceVisitor();
  });

  const floating = "position:fixed;z-index:2147483000;right:12px;border:0;box-shadow:0 0 0 1px #8884,0 6px 28px #0004;";
  button.style.cssText = `${floating}bottom:12px;height:48px;padding:0 22px;border-radius:24px;cursor:pointer;
    font:600 16px system-ui,sans-serif`;
  Object.assign(button.style, { background: settings.color, color: settings.textColor });
  frame.style.cssText = `${floating}bottom:72px;width:min(400px,100vw - 24px);height:min(660px,100dvh - 84px);
    border-radius:16px;background:#fff`;
  frame.title = settings.open;

  function show(isOpen) {
    if (isOpen && !frame.src) frame.src = `${address}?${new URLSearchParams({ site: location.origin })}`;
    frame.hidden = !isOpen;
    button.textContent = isOpen ? settings.close : settings.open;
    button.setAttribute("aria-expanded", isOpen);
  }
  button.onclick = () => show(frame.hidden);
  show(false);

  // The site's own styles do not reach into a shadow root.
  holder.attachShadow({ mode: "open" }).append(button, frame);
  if (document.body) document.body.append(holder);
  else document.addEventListener("DOMContentLoaded", () => document.body.append(holder));
})("SETTINGS_FROM_THE_SERVER");
