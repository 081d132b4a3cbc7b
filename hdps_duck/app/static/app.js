// Every action is a plain form that the server answers. This keeps the page true, and what is typed in it safe.
const form = document.getElementById("study");
const text = document.getElementById("text");
const saved = document.getElementById("saved");
const savedAsDrawn = { className: saved.className, textContent: saved.textContent };
const UNSAVED = { className: "tag changed", textContent: "Unsaved changes", hidden: false };
const edited = [...form.elements].filter((control) => control.name.match(/^(\[|add |text$)/));
const asDrawn = edited.map((control) => control.value);
let isLeaving = false;
let isAnswering = true;

function hasTyped() {
  return "refused" in form.dataset || edited.some((control, at) => control.value !== asDrawn[at]);
}

// A new page would take away what she has typed, the field in which she is about to type, or her search.
function isInUse() {
  return hasTyped() || document.activeElement.matches("input, textarea") || document.querySelector(".found > *");
}

function keepPlace() {
  const groups = [...document.querySelectorAll("details.group")];
  const panes = [...document.querySelectorAll("aside, main")];
  const key = `${form.elements.study.value} ${form.elements.tab.value}`;
  const before = JSON.parse(sessionStorage.getItem("place") || "{}");
  for (const group of groups) group.open = before.open?.[group.id] ?? group.open;
  for (const mistake of document.querySelectorAll("details .mistake")) mistake.closest("details").open = true;
  if (before.key === key) panes.forEach((pane, at) => (pane.scrollTop = before.tops[at] ?? 0));
  if (document.querySelector("nav + .warning, #progress")) panes.at(-1).scrollTop = 0;
  addEventListener("pagehide", () => {
    const open = { ...before.open, ...Object.fromEntries(groups.map((group) => [group.id, group.open])) };
    sessionStorage.setItem("place", JSON.stringify({ key, open, tops: panes.map((pane) => pane.scrollTop) }));
  });
}

// Go to the mistake that the page's address names, or else to the first on the page.
function showMistake(id) {
  const place = document.getElementById(id) ?? document.querySelector("[aria-invalid], .faulty, .group > .mistake");
  if (place?.matches(".faulty")) {
    const before = text.value.split("\n").slice(0, place.id.replace("line-", "") - 1);
    const start = before.reduce((length, line) => length + line.length + 1, 0);
    text.setSelectionRange(start, start);
    text.focus({ preventScroll: true });
  }
  place?.focus({ preventScroll: true });
  place?.scrollIntoView({ block: "center" });
}

function showEntry(entry) {
  entry?.setAttribute("open", "");
  entry?.scrollIntoView({ block: "start" });
}

function announce(message, canUpdate) {
  const news = document.getElementById("news");
  news.hidden = false;
  news.firstElementChild.textContent = message;
  news.lastElementChild.hidden = !canUpdate;
}

async function watch() {
  const progress = document.getElementById("progress");
  let status;
  try {
    status = await (await fetch(form.dataset.status)).json();
  } catch {
    status = null;
  }
  if (isLeaving) return;
  isAnswering = status !== null;
  document.getElementById("news").hidden = true;
  if (progress) progress.hidden = !status?.busy;
  if (!status) {
    announce("The app does not answer. If it was closed, copy what you have typed here, and start it again.", false);
    return setTimeout(watch, 3000);
  }
  if (status.busy && progress) document.getElementById("stage").textContent = status.stage;
  if (status.stamp !== form.dataset.stamp) {
    if (!isInUse()) return location.replace(`${form.dataset.address}&focus=here`);
    const hasEnded = progress && !status.busy;
    announce(hasEnded ? "The work has ended." : "The study or its runs have changed since this page was drawn.", true);
    saved.hidden ||= !hasEnded && !hasTyped();
  }
  setTimeout(watch, status.busy ? 400 : 1500);
}

function showDefaultEstimand(adjustment) {
  const option = adjustment.closest(".fields").querySelector("[data-by-adjustment]");
  if (option) option.textContent = `${JSON.parse(option.dataset.byAdjustment)[adjustment.value]} (default)`;
}

// A mistake is no longer known to hold once its field is edited, and lines move as the text is edited.
function forgetMistakes(control) {
  control.removeAttribute("aria-invalid");
  control.closest(".field")?.querySelectorAll("[id$='-about'] .mistake").forEach((mistake) => mistake.remove());
  document.querySelectorAll(`.problem [data-of="${control.id}"]`).forEach((mistake) => mistake.remove());
  if (control === text) {
    const lines = text.value.split("\n");
    document.getElementById("lines").replaceChildren(...lines.map(() => document.createElement("li")));
    text.rows = lines.length + 1;
  }
  const summary = document.querySelector("ul.problem");
  if (control === text || !summary?.children.length) summary?.remove();
}

function noteEdit({ target }) {
  if (target.matches("[data-submits]")) return form.requestSubmit();
  if (!edited.includes(target)) return;
  if (target.name.endsWith('"adjustment"]')) showDefaultEstimand(target);
  forgetMistakes(target);
  Object.assign(saved, hasTyped() ? UNSAVED : savedAsDrawn);
}

// A post that nobody answers would lose the page. Keys that were pressed while it waits would be lost too.
function post(event) {
  if (isAnswering) isLeaving = form.inert = true;
  else event.preventDefault();
}

keepPlace();
if (form.dataset.focus === "entry") showEntry(document.querySelector(".unfolded"));
else if (form.dataset.focus) showMistake(form.dataset.focus);
history.replaceState(null, "", form.dataset.address);
form.addEventListener("input", noteEdit);
form.addEventListener("submit", post);
addEventListener("beforeunload", (event) => hasTyped() && !isLeaving && event.preventDefault());
addEventListener("pageshow", (event) => event.persisted && location.reload());
setTimeout(watch, 400);
