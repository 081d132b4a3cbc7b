// Sorting, searching and paging of the tables. A row that is not on show only gets the class "off", which
// hides it on the screen and not on paper, so that printing always gives every row.
const SEARCH_FROM = 13; // rows
const collator = new Intl.Collator("en", { numeric: true });
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const numberIn = (text) => parseFloat(text.replace("\u2212", "-").replace("\u221e", "Infinity").replace(/[,<\u2248]/g, ""));

// Numbers sort by value and words by alphabet. Cells without a value come last either way.
function sorted(rows, heading) {
  if (!heading) return rows;
  const direction = heading.ariaSort === "ascending" ? 1 : -1;
  const cells = rows.map((row, place) => ({ row, place, text: row.cells[heading.cellIndex].textContent }));
  const byValue = (first, second) => {
    const [a, b] = [numberIn(first.text), numberIn(second.text)];
    if (Number.isNaN(a) || Number.isNaN(b)) return Number.isNaN(a) - Number.isNaN(b);
    // The rows came in the order of such a column's score, from the highest down.
    return direction * ("ranks" in heading.dataset ? second.place - first.place : a - b);
  };
  const byAlphabet = (first, second) => direction * collator.compare(first.text, second.text);
  return cells.sort(heading.classList.contains("t") ? byAlphabet : byValue).map(({ row }) => row);
}

// How well some cells match the words of a search: best if each word is a whole cell, and 0 if one is missing.
function closeness(cells, words) {
  const text = cells.join(" ");
  if (!words.every((word) => text.includes(word))) return 0;
  const parts = text.split(/[\s(),:;]+/);
  const points = words.map((word) => (cells.includes(word) ? 3 : parts.includes(word) ? 2 : 1));
  return points.reduce((sum, each) => sum + each) + (cells.includes(words.join(" ")) ? 3 * words.length : 0);
}

// The rows that match a search, closest first. It reads the columns of words, unless the table has none.
function matching(rows, query) {
  const words = query.toLowerCase().match(/\S+/g);
  if (!words) return rows;
  const read = rows[0].querySelector(".t") ? ".t" : "td";
  const cellsOf = (row) => [...row.querySelectorAll(read)].map((cell) => cell.textContent.trim().toLowerCase());
  const scored = rows.map((row) => ({ row, score: closeness(cellsOf(row), words) }));
  return scored.filter(({ score }) => score).sort((a, b) => b.score - a.score).map(({ row }) => row);
}

class LiveTable {
  constructor(figure) {
    this.figure = figure;
    this.rows = [...figure.querySelector("tbody").rows];
    this.size = Number(figure.dataset.pageSize) || this.rows.length;
    this.start = 0;
    this.search = make("input", { type: "search", placeholder: "Search", ariaLabel: "Search this table" });
    figure.querySelectorAll("th").forEach((heading) => this.addSorting(heading));
    if (this.rows.length >= SEARCH_FROM || figure.dataset.elsewhere) this.addSearch();
    this.addPager();
    this.refresh();
  }

  get sortedBy() {
    return this.figure.querySelector("th[aria-sort]");
  }

  // A click sorts one way, the next the other way, and the third gives the first order back.
  addSorting(heading) {
    const states = "ranks" in heading.dataset ? ["descending", "ascending"] : ["ascending", "descending"];
    const button = make("button", { type: "button", textContent: heading.textContent });
    // Chromium does not repeat a button on the later sheets, so paper gets the heading as plain text.
    heading.replaceChildren(button, make("span", { className: "on-paper", textContent: heading.textContent }));
    button.addEventListener("click", () => {
      const state = states[states.indexOf(heading.getAttribute("aria-sort")) + 1];
      this.sortedBy?.removeAttribute("aria-sort");
      if (state) heading.setAttribute("aria-sort", state);
      this.refresh();
    });
  }

  addSearch() {
    const tools = make("span", { className: "tools" });
    tools.append(this.search);
    this.figure.querySelector("figcaption").prepend(tools);
    this.search.addEventListener("input", () => {
      this.sortedBy?.removeAttribute("aria-sort");
      this.refresh();
    });
  }

  // A button that is disabled loses the keyboard's focus, so these are only marked as disabled.
  addPager() {
    this.pager = make("p", { className: "pager note" });
    this.status = make("span", { role: "status" });
    [this.back, this.next] = Object.entries({ Previous: -1, Next: 1 }).map(([textContent, step]) => {
      const button = make("button", { type: "button", textContent, hidden: this.size >= this.rows.length });
      button.addEventListener("click", () => button.ariaDisabled === "true" || this.refresh(this.start + step * this.size));
      return button;
    });
    this.pager.append(this.status, this.back, this.next);
    this.figure.querySelector(".scroll").after(this.pager);
  }

  refresh(start = 0) {
    const heading = this.sortedBy;
    const matches = matching(this.rows, this.search.value);
    const isMatch = new Set(matches);
    const all = sorted(this.rows, heading);
    const found = heading ? all.filter((row) => isMatch.has(row)) : matches;
    const shown = new Set(found.slice(start, start + this.size));
    for (const row of this.rows) row.classList.toggle("off", !shown.has(row));
    this.arrange([...found, ...all.filter((row) => !isMatch.has(row))]);
    this.start = start;
    const place = found.length ? `Rows ${start + 1} to ${start + shown.size} of ${found.length}.` : "No row matches.";
    this.status.textContent = `${place} ${(this.search.value && this.figure.dataset.elsewhere) || ""}`.trim();
    this.pager.hidden = this.size >= this.rows.length && !this.search.value;
    this.back.ariaDisabled = String(start === 0);
    this.next.ariaDisabled = String(start + this.size >= found.length);
  }

  arrange(rows) {
    const body = this.figure.querySelector("tbody");
    if (rows.some((row, place) => row !== body.rows[place])) body.replaceChildren(...rows);
  }

  // A search moves the closest rows to the top, which is no order for paper.
  arrangeForPaper() {
    this.arrange(sorted(this.rows, this.sortedBy));
  }

  // Turns to the first row that has this text in a cell, marks it, and gives the table the focus.
  reveal(text) {
    const row = this.rows.find((each) => [...each.cells].some((cell) => cell.textContent === text));
    this.search.value = "";
    this.sortedBy?.removeAttribute("aria-sort");
    this.refresh(row ? this.size * Math.floor(this.rows.indexOf(row) / this.size) : 0);
    for (const each of this.rows) each.classList.toggle("marked", each === row);
    this.figure.tabIndex = -1;
    this.figure.focus({ preventScroll: true });
    this.figure.scrollIntoView();
    row?.scrollIntoView({ block: "nearest" });
  }
}
