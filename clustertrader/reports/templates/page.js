const FILTER_FROM_ROWS = 13, SHOWN_ROWS = 30;

async function draw(element) {
  const {data, layout} = JSON.parse(element.parentElement.nextElementSibling.textContent);
  // On a phone a swipe must scroll the page. The toolbar still offers zoom.
  if (matchMedia("(pointer: coarse), (max-width: 600px)").matches) layout.dragmode = false;
  layout.legend = {maxheight: 2000, ...layout.legend};
  await Plotly.newPlot(element, data, layout, {
    responsive: true, displaylogo: false, showSendToCloud: false, modeBarButtonsToRemove: ["select2d", "lasso2d"],
  });
  // The legend's rows add to the height, and take nothing from the plot.
  const legend = element.querySelector(".legend .scrollbox");
  if (legend) await Plotly.relayout(element, {height: layout.height + legend.getBBox().height});
  element.style.height = `${element.layout.height}px`;
  return [element.closest("figure").querySelector("figcaption").textContent, element];
}

function enliven(box) {
  const body = box.querySelector("tbody"), rows = [...body.rows], headers = [...box.querySelectorAll("th")];
  const filter = Object.assign(document.createElement("input"), {type: "search", placeholder: "Filter rows", ariaLabel: "Filter rows"});
  const more = document.createElement("button");
  let limit = SHOWN_ROWS;

  function show() {
    const words = filter.value.toLowerCase().split(/\s+/);
    let found = 0;
    for (const row of rows) {
      const text = [...row.cells].map(cell => cell.textContent).join(" ").toLowerCase();
      row.hidden = !words.every(word => text.includes(word)) || ++found > limit;
    }
    body.append(...rows);
    more.textContent = `Show all ${found} rows`;
    more.hidden = found <= limit;
  }

  function sort(header, column) {
    const numeric = !header.style.textAlign;
    const descending = header.ariaSort ? header.ariaSort === "ascending" : numeric;
    const number = text => parseFloat(text.replaceAll(",", ""));
    const order = numeric ? (a, b) => number(a) - number(b) : new Intl.Collator("en", {numeric: true}).compare;
    rows.sort((...pair) => {
      const [a, b] = pair.map(row => row.cells[column].textContent);
      return a && b ? (descending ? order(b, a) : order(a, b)) : !a - !b;  // blanks go last either way
    });
    for (const other of headers) other.ariaSort = null;
    header.ariaSort = descending ? "descending" : "ascending";
    show();
  }

  headers.forEach((header, column) => {
    header.tabIndex = 0;
    header.onclick = () => sort(header, column);
    header.onkeydown = event => event.key === "Enter" && sort(header, column);
  });
  filter.oninput = show;
  more.onclick = () => { limit = Infinity; show(); };
  if (rows.length >= FILTER_FROM_ROWS) box.prepend(filter);
  box.append(more);
  show();
}

const charts = new Promise(resolve => addEventListener("DOMContentLoaded", resolve)).then(async () => {
  document.querySelectorAll(".sortable").forEach(enliven);
  return new Map(await Promise.all([...document.querySelectorAll(".chart")].map(draw)));
});
