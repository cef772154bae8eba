"use strict";
// Results reach the page through textContent alone, so users' text is never parsed.

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

function cursorPath(spots, joined) {
  const rings = spots.map(([x, y]) => `M${x - 8} ${y}a8 8 0 1 0 16 0a8 8 0 1 0-16 0`);
  return rings.join("") + (joined ? `M${spots.join("L")}` : "");
}

function showDialogue(card, stop) {
  card.querySelector(".stop-name").textContent = stop.name;
  const items = stop.lines.map(([speaker, words]) => {
    const item = element("li", { className: speaker });
    item.append(element("b", { textContent: speaker }), " ", element("span", { textContent: words }));
    return item;
  });
  card.querySelector("ol").replaceChildren(...items);
}

function connect(explorer) {
  const controls = explorer.querySelector(".controls");
  const stops = JSON.parse(controls.querySelector("script").textContent);
  const slider = controls.querySelector("input");
  const back = controls.querySelector("button");
  const dialogue = explorer.querySelector(".live");
  const tracks = [...explorer.querySelectorAll("[data-track]")].map((panel) =>
    [panel, JSON.parse(panel.dataset.track)]);

  function show() {
    const at = slider.valueAsNumber;
    const stop = stops[at];
    controls.querySelectorAll(".tiles > div").forEach((tile, index) => {
      tile.querySelectorAll("dt, b, small").forEach((part, which) => {
        part.textContent = stop.tiles[index][which];
      });
    });
    slider.setAttribute("aria-valuetext", stop.tiles.map(([name, value]) => `${name} ${value}`).join(", "));
    for (const [panel, track] of tracks) {
      panel.querySelector(".cursor").setAttribute("d", cursorPath(track[at], panel.dataset.joined === "1"));
    }
    if (dialogue) showDialogue(dialogue, stop);
  }

  function moveTo(at) {
    slider.value = at;
    show();
  }

  // A click on a figure picks the nearest point: the only easy way through a large sweep.
  for (const [panel, track] of tracks) {
    panel.addEventListener("click", (event) => {
      const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(panel.getScreenCTM().inverse());
      const distances = track.map((spots) => Math.min(...spots.map(([a, b]) => Math.hypot(a - x, b - y))));
      moveTo(distances.indexOf(Math.min(...distances)));
    });
  }
  slider.addEventListener("input", show);
  back?.addEventListener("click", () => moveTo(slider.defaultValue));
  show();
}

document.querySelectorAll(".explorer").forEach(connect);

// A long table scrolls, and starts at its chosen row.
for (const row of document.querySelectorAll("tr.marked")) {
  const frame = row.closest(".scroll");
  frame.scrollTop = row.offsetTop - frame.clientHeight / 2;
}

// A study has one explorer for each run, and a menu that shows one at a time.
document.querySelector("#run")?.addEventListener("change", (event) => {
  document.querySelectorAll(".explorer").forEach((explorer, index) => {
    explorer.hidden = index !== event.target.selectedIndex;
  });
});
