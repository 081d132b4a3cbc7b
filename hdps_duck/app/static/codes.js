// Filling a field from the names that it offers, or from a search of the codes in the data.
const controlOf = (element) => element.closest(".field").querySelector("[name]");
const quoted = (item) => (/[",]/.test(item) ? `"${item.replaceAll('"', '""')}"` : item);
const itemsOf = (control) => (control.value.match(/\s*"(?:[^"]|"")*"|[^,\n]+/g) ?? []).map((item) => item.trim());

function holds(control, name) {
  return control.matches("textarea") ? itemsOf(control).includes(quoted(name)) : control.value === name;
}

function markTaken(field) {
  for (const button of field.querySelectorAll("[data-take]")) {
    button.disabled = holds(controlOf(field), button.dataset.take);
  }
}

// A list gets the names at its end, and any other field gets the name as its value.
function take(control, names) {
  const fresh = names.filter((name) => !holds(control, name));
  const items = [control.value.replace(/[\s,]+$/, ""), ...fresh.map(quoted)];
  control.value = control.matches("textarea") ? items.filter(Boolean).join(", ") : names[0];
  control.dispatchEvent(new Event("input", { bubbles: true }));
}

async function find(search) {
  const { dimension, field } = JSON.parse(search.dataset.searches);
  const [input, found] = [search.querySelector("input"), search.querySelector(".found")];
  const query = new URLSearchParams({ in: dimension ?? form.elements[field]?.value ?? "", search: input.value });
  search.dataset.asked = query;
  found.innerHTML = '<p class="soft"><progress></progress> Reading the codes in the data</p>';
  const answer = await fetch(`${form.dataset.search}&${query}`).catch(() => null);
  const rows = answer?.ok ? await answer.text() : '<p class="mistake">The search failed.</p>';
  if (search.dataset.asked !== String(query)) return; // a later search is under way
  found.innerHTML = rows; // the server has escaped every name
  markTaken(search.closest(".field"));
}

form.addEventListener("click", ({ target }) => {
  const chosen = target.matches("[data-take-all]") ? target.closest(".found").querySelectorAll("[data-take]") : [target];
  if (target.matches("[data-take], [data-take-all]")) take(controlOf(target), [...chosen].map((each) => each.dataset.take));
  if (target.matches("[data-find]")) find(target.closest(".search"));
});
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches(".search input")) return;
  event.preventDefault();
  find(event.target.closest(".search"));
});
form.addEventListener("input", ({ target }) => target.closest(".field") && markTaken(target.closest(".field")));
document.querySelectorAll(".field").forEach(markTaken);
