// Live refresh, copying and keys. Every page works without this, and all markup comes escaped from the server.
"use strict";

async function fetchOk(url) {
  const response = await fetch(url, { headers: { "landfall-refresh": "1" } });
  // A team's login has ended, and the issuer may renew it unasked.
  if (response.status === 401 && document.querySelector(".who")) location.reload();
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return response.text();
}

const parse = (text) => new DOMParser().parseFromString(text, "text/html");

// What the server last sent for each live part. The page's own copy changes as buttons are used.
const lastSent = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.innerHTML]));
let isPressing = false;

function replace(part, fresh) {
  const selection = getSelection();
  const isRead = part.querySelector("details[open]") || part.contains(document.activeElement.closest("pre, summary"));
  const isInUse = isPressing || isRead || (!selection.isCollapsed && selection.containsNode(part, true));
  if (!fresh || isInUse || lastSent.get(part.id) === fresh.innerHTML) return;
  lastSent.set(part.id, fresh.innerHTML);
  const identity = (node) => node.dataset.key ?? node.dataset.copy ?? node.getAttribute("href");
  const focused = part.contains(document.activeElement) && identity(document.activeElement);
  part.replaceChildren(...fresh.childNodes);
  [...part.querySelectorAll("a, button")].find((node) => identity(node) === focused)?.focus({ preventScroll: true });
}

async function refresh() {
  if (!document.hidden) {
    const page = await fetchOk(location.href).then(parse, () => null);
    document.getElementById("offline").hidden = page !== null;
    for (const id of page ? lastSent.keys() : []) replace(document.getElementById(id), page.getElementById(id));
  }
  setTimeout(refresh, 1000 * document.body.dataset.refresh);
}
if (lastSent.size > 0) setTimeout(refresh, 1000);

for (const part of document.querySelectorAll("[data-load]")) {
  fetchOk(part.dataset.load).then(
    (text) => part.replaceChildren(...parse(text).body.childNodes),
    () => (part.querySelector("a").textContent = "They could not be loaded. Search for them"),
  );
}

// A part that is replaced between press and release would swallow the click.
addEventListener("pointerdown", () => (isPressing = true));
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => (isPressing = false));

addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy], [data-copy-from]");
  if (!button) return;
  event.preventDefault();
  button.dataset.label ??= button.textContent;
  try {
    await navigator.clipboard.writeText(button.dataset.copy ?? (await fetchOk(button.href)));
    button.textContent = "Copied";
  } catch {
    // Some browsers refuse the clipboard after a wait, and the link shows the same text.
    if (button.href) location.assign(button.href);
    button.textContent = "Not copied";
  }
  setTimeout(() => (button.textContent = button.dataset.label), 1500);
});

addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method === "get") {
    // Leaves the empty filters out of the URL.
    event.preventDefault();
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value !== ""));
    location.assign(form.getAttribute("action") + (query.size > 0 ? `?${query}` : ""));
  } else if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) {
    event.preventDefault();
  } else {
    form.ariaBusy = "true";
    isPressing = true;
  }
});

// The back button can bring a page back as it was left, in the middle of an action.
addEventListener("pageshow", (event) => event.persisted && location.reload());

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const rows = [...document.querySelectorAll("a.row, a.step")];
  const step = { j: 1, k: -1 }[event.key];
  const next = event.key === "/" ? document.getElementById("lookup") : rows[rows.indexOf(document.activeElement) + step];
  if (next) {
    event.preventDefault();
    next.focus();
  }
});
