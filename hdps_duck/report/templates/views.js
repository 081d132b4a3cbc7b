// The switches between outcomes and comparisons, the address of a view, and printing.
const ANY = -1;
const lines = document.getElementById("lines").textContent.split("\n");
const { chapters, blocks } = JSON.parse(document.getElementById("panels").textContent);
const [outcomes, targets] = ["outcome", "target"].map((id) => document.getElementById(id));
const sections = [...document.querySelectorAll("section")];
const menuButton = document.getElementById("menu-button");
const tables = new WeakMap();
// The elements of each section's panels, by their place. Those of the first view came with the page.
const elements = sections.map((section) => new Map([...section.querySelectorAll(".panel")].map((each) => [Number(each.dataset.place), each])));
const all = (selector) => [...document.querySelectorAll(selector)];
let turn = 0;

function htmlOf(block) {
  let line = 0;
  return blocks[block].map((step) => lines[(line += step)]).join("\n").replaceAll("\t", "<td>").replaceAll("|", "<td class=t>");
}

function panelAt(chapter, place) {
  const [outcome, target, ...own] = chapters[chapter][place];
  const known = elements[chapter];
  if (!known.has(place)) known.set(place, make("div", { className: "panel", innerHTML: own.map(htmlOf).join("\n") }));
  const panel = known.get(place);
  panel.dataset.outcome = outcomes.options[outcome]?.value ?? "";
  panel.dataset.comparison = targets.options[target]?.text ?? "";
  for (const figure of panel.querySelectorAll("figure.table")) if (!tables.has(figure)) tables.set(figure, new LiveTable(figure));
  return panel;
}

// The overview, whose outcome is empty, belongs to no comparison.
function isChosen([outcome, target]) {
  return [ANY, outcomes.selectedIndex].includes(outcome) && (target === ANY || (outcomes.value !== "" && target === targets.selectedIndex));
}

function placePanels(everything) {
  document.body.classList.toggle("everything", everything);
  document.body.classList.toggle("overview", outcomes.value === "");
  sections.forEach((section, chapter) => {
    const panels = chapters[chapter].flatMap((panel, place) => (everything || isChosen(panel) ? [panelAt(chapter, place)] : []));
    const children = [section.querySelector("h2"), ...panels];
    const isInPlace = children.length === section.children.length && children.every((each, place) => each === section.children[place]);
    if (!isInPlace) section.replaceChildren(...children);
    section.hidden = all("nav li")[chapter].hidden = panels.length === 0;
  });
}

// Shows what belongs to the chosen view, or everything. Resolves to true once its figures are drawn, or to
// false if another view was chosen meanwhile.
async function show(everything = false) {
  const own = ++turn;
  document.body.dataset.ready = "false";
  placePanels(everything);
  for (const element of all(".chart")) {
    await draw(element, openView);
    await new Promise((resume) => setTimeout(resume));
    if (own !== turn) return false;
  }
  document.body.dataset.ready = "true";
  return true;
}

// A view's address is its query, such as ?outcome=stroke&target=new, which leaves the fragment to the sections.
function writeAddress(fragment = "") {
  const address = new URL(location);
  for (const { id, value, length } of [outcomes, targets]) if (length > 1) address.searchParams.set(id, value);
  address.hash = fragment;
  history.pushState(null, "", address);
}

function setSwitches(asked) {
  for (const each of [outcomes, targets]) {
    each.selectedIndex = Math.max(0, [...each.options].findIndex(({ value }) => value === asked[each.id]));
  }
}

const viewIn = (address) => Object.fromEntries(new URL(address).searchParams);
const namedIn = (address) => all("section, figure").find((each) => [each.id, encodeURIComponent(each.dataset.name)].includes(address.hash.slice(1) || null));

function showAddress() {
  setSwitches(viewIn(location));
  return show();
}

function openView(view) {
  setSwitches(view);
  writeAddress();
  show();
  document.querySelector("main").focus({ preventScroll: true });
  scrollTo(0, 0);
}

// Keeps the reader in the section that they were reading.
async function change() {
  writeAddress();
  const section = sections.findLast((each) => !each.hidden && each.getBoundingClientRect().top < 120);
  const top = section?.getBoundingClientRect().top;
  if ((await show()) && section && !section.hidden) scrollBy(0, section.getBoundingClientRect().top - top);
}

// A link that is opened in another tab is left to the browser.
function follow(event) {
  const link = event.target.closest(".panel a[href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (!link.hash) return openView(viewIn(link.href));
  writeAddress(link.hash);
  tables.get(namedIn(link))?.reveal(link.textContent);
}

// The browser's own print command does not wait, so whatever is not drawn yet is drawn at once.
function prepareForPaper() {
  for (const element of all(".chart")) draw(element, openView);
  for (const figure of all("figure.table")) tables.get(figure).arrangeForPaper();
}

function returnFromPaper() {
  for (const table of all("figure.table").map((figure) => tables.get(figure))) table.refresh(table.start);
  show();
}

const setMenu = (isOpen) => menuButton.setAttribute("aria-expanded", isOpen);
menuButton.addEventListener("click", () => setMenu(menuButton.ariaExpanded !== "true"));
document.getElementById("menu").addEventListener("click", () => setMenu(false));
document.querySelector("nav").addEventListener("keydown", ({ key }) => {
  if (key !== "Escape" || menuButton.ariaExpanded !== "true") return;
  setMenu(false);
  menuButton.focus();
});
for (const each of [outcomes, targets]) each.addEventListener("change", change);
document.querySelector("main").addEventListener("click", follow);
document.getElementById("print").addEventListener("click", async () => (await show()) && print());
document.getElementById("print-all").addEventListener("click", async () => (await show(true)) && print());
addEventListener("beforeprint", prepareForPaper);
addEventListener("afterprint", returnFromPaper);
// Going back, a browser may restore the switches by itself, so the address is read after it has done so.
for (const event of ["pageshow", "popstate"]) addEventListener(event, () => setTimeout(showAddress));
showAddress();
namedIn(location)?.scrollIntoView();
