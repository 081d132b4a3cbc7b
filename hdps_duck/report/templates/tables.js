// Sorting, searching and paging of the tables.
const SEARCH_FROM = 13; // rows
const collator = new Intl.Collator("en", { numeric: true });
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

// Numbers sort by value and words by alphabet. Cells without a value come last either way.
function compare(first, second, numeric, direction) {
  if (!numeric) return direction * collator.compare(first, second);
  const [a, b] = [first, second].map((text) => parseFloat(text.replace("\u2212", "-").replace("\u221e", "Infinity").replace(/[,<]/g, "")));
  return Number.isNaN(a) || Number.isNaN(b) ? Number.isNaN(a) - Number.isNaN(b) : direction * (a - b);
}

function enliven(figure) {
  const body = figure.querySelector("tbody");
  const rows = [...body.rows];
  const size = Number(figure.dataset.pageSize) || rows.length;
  const search = make("input", { type: "search", placeholder: "Search", ariaLabel: "Search this table" });
  const [back, next] = ["Previous", "Next"].map((textContent) => make("button", { type: "button", textContent }));
  const place = make("span");
  let start = 0;

  function refresh(from = 0) {
    const words = search.value.toLowerCase().split(/\s+/);
    const matches = (row) => {
      const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    };
    const found = search.value ? rows.filter(matches) : rows;
    start = from;
    body.replaceChildren(...found.slice(start, start + size));
    place.textContent = found.length ? `Rows ${start + 1} to ${start + body.rows.length} of ${found.length}` : "No row matches";
    back.disabled = start === 0;
    next.disabled = start + size >= found.length;
  }

  const headings = [...figure.querySelectorAll("th")];
  headings.forEach((heading, column) => {
    const button = make("button", { type: "button", textContent: heading.textContent });
    heading.replaceChildren(button);
    button.addEventListener("click", () => {
      const direction = heading.ariaSort === "ascending" ? -1 : 1;
      headings.forEach((each) => (each.ariaSort = null));
      heading.ariaSort = direction > 0 ? "ascending" : "descending";
      const numeric = !heading.classList.contains("t");
      rows.sort((a, b) => compare(a.cells[column].textContent, b.cells[column].textContent, numeric, direction));
      refresh();
    });
  });
  if (rows.length >= SEARCH_FROM) {
    const tools = make("span", { className: "tools" });
    tools.append(search);
    figure.querySelector("figcaption").prepend(tools);
    search.addEventListener("input", () => refresh());
  }
  if (size < rows.length) {
    const pager = make("p", { className: "pager note" });
    pager.append(place, back, next);
    figure.querySelector(".scroll").after(pager);
    back.addEventListener("click", () => refresh(start - size));
    next.addEventListener("click", () => refresh(start + size));
    refresh();
  }
}

document.querySelectorAll("figure.table").forEach(enliven);
