"use strict";
// The page already holds every text. This only shows, hides and reorders, so none is ever parsed.

const all = (within, selector) => [...within.querySelectorAll(selector)];
const least = (items, cost) => items.reduce((best, item) => (cost(item) < cost(best) ? item : best));
const rings = (spots, r) => spots.map(([x, y]) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`).join("");

// In the points of a figure, as it draws them.
const [MARKER_RADIUS, STAR_RADIUS, LINE_RADIUS] = [3, 7, 2];

function distanceToSegment({ x, y }, [ax, ay], [bx, by]) {
  const [dx, dy] = [bx - ax, by - ay];
  const along = Math.max(0, Math.min(1, ((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy || 1)));
  return Math.hypot(ax + along * dx - x, ay + along * dy - y);
}

// A long table scrolls by itself, so that the page stays where it is.
function reveal(row) {
  const frame = row.closest(".scroll");
  const top = row.getBoundingClientRect().top - frame.getBoundingClientRect().top;
  if (top < 2 * row.offsetHeight || top > frame.clientHeight - row.offsetHeight) {
    frame.scrollTop += top - frame.clientHeight / 2;
  }
}

function connect(explorer) {
  const slider = explorer.querySelector("input[type=range]");
  const form = explorer.querySelector(".bounds");
  const columns = JSON.parse(explorer.dataset.bounds);
  const chosen = JSON.parse(explorer.dataset.chosen);
  const readouts = all(explorer, ".readout [data-point]");
  const parts = all(explorer, "[data-point]");
  const stops = Array.from({ length: Number(slider.max) + 1 }, (_, point) => point);
  const panels = all(explorer, "[data-spots]").map((svg) => (
    { svg, spots: JSON.parse(svg.dataset.spots), joined: svg.dataset.joined === "1" }));
  let [selected, bounds] = [slider.valueAsNumber, []];
  // An empty bound is NaN, which no comparison fails.
  const kept = (point) => !bounds.some(([low, high], at) => columns[at][point] < low || columns[at][point] > high);

  function select(point) {
    selected = point;
    if (point < stops.length) slider.value = point;
    slider.setAttribute("aria-valuetext", readouts[point].textContent.replace(/\s+/g, " "));
    for (const part of parts) part.classList.toggle("selected", Number(part.dataset.point) === point);
    for (const { svg, spots, joined } of panels) {
      const here = spots[point] ?? [];
      svg.querySelector(".cursor").setAttribute("d", rings(here, 8) + (joined ? `M${here.join("L")}` : ""));
    }
    all(explorer, "tr.selected").forEach(reveal);
  }

  function filter() {
    bounds = all(form, "fieldset").map((pair) => all(pair, "input").map((input) => input.valueAsNumber));
    const left = stops.filter(kept);
    const active = bounds.flat().some(Number.isFinite);
    explorer.classList.toggle("filtered", active);
    form.querySelector("output").value = active ? `${left.length} of ${stops.length} weights have means within them.` : "";
    for (const row of all(explorer, "tr[data-point]")) row.classList.toggle("away", !kept(row.dataset.point));
    for (const { svg, spots, joined } of panels) {
      const shown = Object.keys(spots).filter((point) => active && kept(point)).map((point) => spots[point]);
      svg.querySelector(".kept").setAttribute("d", shown.map((each) => (joined ? `M${each.join("L")}` : rings(each, 3))).join(""));
    }
    if (!kept(selected) && left.length) select(least(left, (point) => Math.abs(point - selected)));
  }

  for (const { svg, spots, joined } of panels) {
    svg.addEventListener("click", (event) => {
      const click = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
      const distance = (point, from = click) => Math.min(...spots[point].map((spot, at, line) => (
        distanceToSegment(from, spot, (joined && line[at + 1]) || spot))));
      const points = Object.keys(spots).map(Number).filter(kept);
      if (!points.length) return;
      const nearest = least(points, distance);
      if (joined) return select(points.includes(chosen) && distance(chosen) <= LINE_RADIUS ? chosen : nearest);
      // The star is drawn over the first curve, and that over the baselines. A covered point loses.
      const [x, y] = least(spots[nearest], (spot) => distanceToSegment(click, spot, spot));
      const covers = (point, radius) => Math.min(distance(point), distance(point, { x, y }) + 1) <= radius;
      if (points.includes(chosen) && covers(chosen, STAR_RADIUS)) return select(chosen);
      const above = points.filter((point) => point < stops.length && covers(point, MARKER_RADIUS));
      select(above.length ? least(above, distance) : nearest);
    });
  }
  for (const row of all(explorer, "tr[data-point]")) row.addEventListener("click", () => select(Number(row.dataset.point)));
  slider.addEventListener("input", () => {
    const wanted = slider.valueAsNumber;
    const onward = stops.filter((point) => kept(point) && (point - selected) * (wanted - selected) > 0);
    select(onward.length ? least(onward, (point) => Math.abs(point - wanted)) : selected);
  });
  explorer.querySelector(".back")?.addEventListener("click", () => select(Number(slider.defaultValue)));
  form?.addEventListener("input", filter);
  form?.addEventListener("reset", () => setTimeout(filter));
  select(selected);
}

function makeSortable(table) {
  const headings = all(table, "thead th");
  headings.forEach((heading, column) => {
    const button = Object.assign(document.createElement("button"), { type: "button" });
    button.append(...heading.childNodes);
    heading.append(button);
    button.addEventListener("click", () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      const value = (row) => parseFloat(row.cells[column].textContent.replace(/[★,]/g, ""));
      table.tBodies[0].append(...all(table, "tbody tr").sort((a, b) => sign * (value(a) - value(b))));
      all(table, "tr.selected").forEach(reveal);
    });
  });
}

// Each column of row names sticks just right of the one before.
const keyColumns = new ResizeObserver((tables) => tables.forEach(({ target }) => {
  let left = 0;
  all(target, "thead .key").forEach((heading, column) => {
    for (const row of target.rows) row.cells[column].style.left = `${left}px`;
    left += heading.getBoundingClientRect().width;
  });
}));

const overflows = new ResizeObserver((frames) => frames.forEach(({ target }) => {
  target.classList.toggle("wide", target.scrollWidth > target.clientWidth + 1);
}));

all(document, ".scroll, .window").forEach((frame) => overflows.observe(frame));
all(document, "table.points").forEach(makeSortable);
all(document, ".scroll table").forEach((table) => keyColumns.observe(table));
all(document, ".explorer").forEach(connect);

for (const menu of all(document, ".menu")) {
  const select = menu.querySelector("select");
  const show = () => all(menu, ":scope > section").forEach((section, at) => {
    section.classList.toggle("away", at !== select.selectedIndex);
  });
  select.addEventListener("change", show);
  show();
}

document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".copy")) return;
  const text = target.previousElementSibling;
  getSelection().selectAllChildren(text);
  try {
    await navigator.clipboard.writeText(text.textContent);
    target.textContent = "Copied";
  } catch {
    target.textContent = "Selected"; // a page served over plain HTTP has no clipboard
  }
  setTimeout(() => { target.textContent = "Copy"; }, 2000);
});

addEventListener("beforeprint", () => all(document, "details").forEach((each) => { each.open = true; }));
