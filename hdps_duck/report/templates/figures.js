// The figures, which are drawn when they are first shown, and the buttons that save them.
const stored = JSON.parse(document.getElementById("figures").textContent);
const SMALLEST_SCALE = 0.9; // in a narrower window a figure scrolls, so that its text stays legible
const drawings = new WeakMap();
const withoutRuns = (values) => values.flatMap((each) => (Array.isArray(each) ? Array(each[1]).fill(each[0]) : [each]));

function specOf(element) {
  const [spec, layout, ...columns] = stored.figures[element.dataset.figure];
  const rows = [];
  stored.layouts[layout].forEach((name, place) => {
    const column = stored.columns[columns[place]];
    const values = column.texts ? withoutRuns(column.texts).map((index) => stored.texts[index]) : withoutRuns(column);
    values.forEach((value, row) => ((rows[row] ??= {})[name] = value));
  });
  return { ...structuredClone({ config: stored.config, ...stored.specs[spec] }), datasets: { rows } };
}

const embed = (place, spec) => vegaEmbed(place, spec, { actions: false, renderer: "svg" });
const inLines = (text) => text.match(/\S.{0,84}(?=\s|$)|\S{85}/g) ?? [];

// A saved figure has left the page, so its image and its name say what it shows.
async function save(element, format) {
  const [label, caption] = ["b", "span:not(.tools)"].map((part) => element.querySelector(`figcaption > ${part}`).textContent.trim());
  const { outcome = "", comparison = "" } = element.closest(".panel").dataset;
  const { $schema, config, datasets, ...chart } = specOf(element);
  const about = [outcome && `Outcome: ${outcome}`, comparison && `Comparison: ${comparison}`];
  const title = { text: inLines(`${label} ${caption}`), subtitle: about.flatMap(inLines), anchor: "start", offset: 14 };
  const { view } = await embed(make("div"), { $schema, config, datasets, title, vconcat: [chart] });
  const href = await view.toImageURL(format, format === "png" ? 3 : 1);
  view.finalize();
  // The label is that of no other figure, so names stay distinct where long ones are shortened.
  const parts = [label.slice(0, -1), element.dataset.name, outcome, comparison].filter(Boolean);
  const name = parts.map((part) => part.slice(0, 40)).join(" ").replace(/[^\p{L}\p{N}.-]+/gu, "_");
  make("a", { href, download: `${name}.${format}` }).click();
}

function saveButtons(element) {
  const tools = make("span", { className: "tools" });
  for (const format of ["svg", "png"]) {
    const button = make("button", { type: "button", textContent: format.toUpperCase(), title: "Save this figure" });
    button.addEventListener("click", () => save(element, format));
    tools.append(button);
  }
  return tools;
}

// `choose` is called with the outcome and the target of a point that names both, when it is clicked.
async function drawAnew(element, choose) {
  const canvas = element.querySelector(".canvas");
  const { view } = await embed(canvas, specOf(element));
  canvas.style.setProperty("--least-width", `${SMALLEST_SCALE * canvas.querySelector("svg").getAttribute("width")}px`);
  view.addEventListener("click", (_, item) => item?.datum?.outcome && item.datum.target && choose(item.datum));
  element.querySelector("figcaption").prepend(saveButtons(element));
}

function draw(element, choose) {
  if (!drawings.has(element)) drawings.set(element, drawAnew(element, choose).catch(console.error));
  return drawings.get(element);
}
