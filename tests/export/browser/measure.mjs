// Measurements of what a page has drawn. Each runs in the page, and lists the faults that it finds.

/** Arrows that miss their boxes or cross others, labels that are off their arrows, and text that sticks out. */
export function graphFaults() {
  const faults = [];
  const holds = (box, { x, y }, margin) =>
    x > box.x - margin &&
    x < box.x + box.width + margin &&
    y > box.y - margin &&
    y < box.y + box.height + margin;
  const overlap = (a, b) =>
    a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
  const plateOf = (group) => ({
    group,
    box: group.querySelector("rect").getBBox(),
    text: [...group.querySelectorAll("text")].map((line) => line.textContent).join(" | "),
  });
  const boxes = [...document.querySelectorAll(".node, .rest")].map(plateOf);
  const labels = [...document.querySelectorAll(".arc-label")].map(plateOf);
  const plates = [...boxes, ...labels];
  const canvas = document.querySelector(".graph").viewBox.baseVal;

  plates.forEach(({ group, box, text }, at) => {
    for (const other of plates.slice(0, at))
      if (overlap(box, other.box)) faults.push(`${text} covers ${other.text}`);
    const far = { x: box.x + box.width, y: box.y + box.height };
    if (!holds(canvas, box, 1) || !holds(canvas, far, 1)) faults.push(`${text} is outside the drawing`);
    for (const line of group.querySelectorAll("text"))
      if (line.getBBox().width > box.width + 1) faults.push(`${line.textContent} is wider than its box`);
  });
  const names = boxes.map(({ text }) => text.replace(/ \| (≈ )?<?[\d.]+%, self.*/, ""));
  faults.push(
    ...names.filter((name, at) => names.indexOf(name) !== at).map((name) => `two boxes read ${name}`),
  );

  // A title gives an arrow's ends by their short names, which end as the names in boxes' titles start.
  const stem = (name) => /([\w+.]*)[^\w+.]*$/.exec(name.replace(/(?<=\w)[<(].*/, ""))[1];
  let loops = 0;
  for (const arc of document.querySelectorAll(".arc")) {
    const title = arc.querySelector("title")?.textContent ?? "an arrow for the rest";
    const path = arc.querySelector("path");
    const length = path.getTotalLength();
    const steps = Math.ceil(Math.min(length / 4, 250));
    const points = Array.from({ length: steps + 1 }, (_, at) => path.getPointAtLength((length * at) / steps));
    const ends = [points[0], points.at(-1)].map((point) =>
      boxes.find(({ box }) => holds(box, point, 1) && !holds(box, point, -1)),
    );
    const [, ...named] = /^(.*) → (.*): /.exec(title) ?? [];
    ends.forEach((end, at) => {
      if (!end) faults.push(`${title} has an end on no box's edge`);
      else if (named[at] && !end.group.querySelector("title").textContent.includes(stem(named[at])))
        faults.push(`${title} ends on ${end.text}`);
    });
    if (ends[0] === ends[1]) loops++;
    const own = labels.find(({ group }) => arc.contains(group));
    if (own && !points.some((point) => holds(own.box, point, 2 + length / steps / 2)))
      faults.push(`${title} misses its label`);
    for (const plate of plates)
      if (plate !== own && points.some((point) => holds(plate.box, point, -1)))
        faults.push(`${title} passes behind ${plate.text}`);
    if (!points.every((point) => holds(canvas, point, 0))) faults.push(`${title} leaves the drawing`);
  }
  return { faults, loops, boxes: boxes.length };
}

/** What lies outside the window, figures that are cut, and names that have no room. */
export function overflowFaults() {
  const faults = [];
  const name = (element) =>
    `<${element.localName} class="${element.className}"> ${element.textContent.slice(0, 40)}`;
  for (const box of document.querySelectorAll("html, body, .sheet, .card, .card .table, .selection, .tools"))
    if (box.scrollWidth > box.clientWidth + 1) faults.push(`${name(box)} scrolls sideways`);
  // A drawing and the table of functions are meant to be scrolled, and strips are cut to their window.
  for (const element of document.querySelectorAll(
    "body *:not(.graph, .graph *, .grid *, .tracks *, option, optgroup)",
  )) {
    const { left, right, width } = element.getBoundingClientRect();
    const isCut = element.parentElement.matches(".name, .clip");
    if (width > 0 && !isCut && (left < -1 || right > innerWidth + 1))
      faults.push(`${name(element)} is off screen`);
  }
  for (const element of document.querySelectorAll(".tabs button, .selection > *"))
    if (element.getBoundingClientRect().bottom > innerHeight + 1)
      faults.push(`${name(element)} is below the window`);
  for (const cell of document.querySelectorAll(".row > .figure")) {
    const range = document.createRange();
    range.selectNodeContents(cell);
    const [text, room] = [range.getBoundingClientRect(), cell.getBoundingClientRect()];
    if (text.left < room.left - 1 || text.right > room.right + 1) faults.push(`${name(cell)} sticks out`);
  }
  for (const label of document.querySelectorAll(".name")) {
    const { left, width } = label.getBoundingClientRect();
    if (width < Math.min(60, 6 * label.textContent.length) || left < 0)
      faults.push(`${name(label)} has no room`);
  }
  return faults;
}

/** Text that has less than the contrast of 4.5:1 that WCAG asks for. */
export function contrastFaults() {
  const pen = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const known = new Map();
  const luminance = (layers) => {
    if (known.has(layers.join())) return known.get(layers.join());
    for (const colour of layers) {
      pen.fillStyle = colour;
      pen.fillRect(0, 0, 1, 1);
    }
    const linear = (byte) => (byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = [...pen.getImageData(0, 0, 1, 1).data].map(linear);
    known.set(layers.join(), 0.2126 * red + 0.7152 * green + 0.0722 * blue);
    return known.get(layers.join());
  };
  const faults = new Set();
  for (const element of document.querySelectorAll("body *:not(title, option, :disabled)")) {
    const hasText = [...element.childNodes].some(
      (node) => node.nodeType === Node.TEXT_NODE && node.data.trim(),
    );
    if (!hasText || !element.getClientRects().length) continue;
    const styles = [];
    for (let at = element; at; at = at.parentElement) styles.unshift(getComputedStyle(at));
    const style = styles.at(-1);
    const ground = styles.map((each) => each.backgroundColor);
    const isDrawn = element instanceof SVGElement;
    if (isDrawn) ground.push(getComputedStyle(element.parentElement.querySelector("rect")).fill);
    const opacity = styles.reduce((product, each) => product * each.opacity, 1);
    const ink = `color-mix(in srgb, ${isDrawn ? style.fill : style.color} ${100 * opacity}%, transparent)`;
    // A frame that waits has two grounds.
    for (const stripe of style.backgroundImage.match(/(rgba?|okl\w\w)\([^)]*\)/g) ?? ["transparent"]) {
      const pair = [luminance([...ground, stripe]), luminance([...ground, stripe, ink])];
      const ratio = (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
      if (ratio < 4.5) faults.add(`${element.textContent.slice(0, 40)} has ${ratio.toFixed(2)}:1`);
    }
  }
  return [...faults];
}
