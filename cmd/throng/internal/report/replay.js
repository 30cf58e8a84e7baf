// Plays the replay that a report holds. replay.go has its format.

/**
 * @typedef {object} Replay
 * @property {number} left
 * @property {number} bottom
 * @property {number} width
 * @property {number} height
 * @property {number} interest
 * @property {number} cellSize
 * @property {string[]} names
 * @property {{at: number, figures: string}[]} frames
 */
/** @typedef {{x: number, y: number, tier: number, missing: number}} Figure */

// A replay takes at most this many seconds.
const longest = 40;
const margin = 12;

/** @param {string} id */
const find = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Replay} */
const replay = JSON.parse(find("frames").textContent ?? "");
const canvas = /** @type {HTMLCanvasElement} */ (find("map"));
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
const slider = /** @type {HTMLInputElement} */ (find("time"));
const shades = [...document.querySelectorAll(".replay .legend i")].map((swatch) => getComputedStyle(swatch).color);
const hint = find("pointed").textContent;
const [first, last] = [replay.frames[0]?.at ?? 0, replay.frames.at(-1)?.at ?? 0];

/** By player. @param {string} packed */
function unpack(packed) {
  const numbers = new DataView(Uint8Array.from(atob(packed), (character) => character.charCodeAt(0)).buffer);
  /** @type {Map<number, Figure>} */
  const figures = new Map();
  for (let at = 0; at < numbers.byteLength; at += 8) {
    const read = (/** @type {number} */ field) => numbers.getUint16(at + 2 * field, true);
    figures.set(read(0), { x: (read(1) / 0xffff) * replay.width, y: (read(2) / 0xffff) * replay.height, tier: read(3) % 4, missing: read(3) >> 2 });
  }
  return figures;
}

const frames = replay.frames.map(({ at, figures }) => ({ at, figures: unpack(figures) }));
/** @type {{x: number, y: number} | undefined} */
let pointer;
let playing = false;

/** Figures move in straight lines between frames. @param {number} time */
function figuresAt(time) {
  const next = frames.findIndex(({ at }) => at > time);
  const from = frames.at(next < 0 ? -1 : Math.max(0, next - 1));
  const to = frames[next] ?? from;
  if (!from || !to) return [];
  const share = to.at > from.at ? (time - from.at) / (to.at - from.at) : 0;
  return [...from.figures].map(([player, figure]) => {
    const { x, y } = to.figures.get(player) ?? figure;
    return { ...figure, player, x: figure.x + share * (x - figure.x), y: figure.y + share * (y - figure.y) };
  });
}

/** @param {number} x @param {number} y @param {number} radius */
function circle(x, y, radius) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

function draw() {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  pen.scale(devicePixelRatio, devicePixelRatio);
  const scale = Math.min((width - 2 * margin) / replay.width, (height - 2 * margin) / replay.height);
  const [left, bottom] = [(width - scale * replay.width) / 2, (height + scale * replay.height) / 2];
  pen.fillStyle = "#f6f7fa";
  pen.fillRect(left, bottom, scale * replay.width, -scale * replay.height);
  drawCells(left, bottom, scale);

  const figures = figuresAt(slider.valueAsNumber).map((figure) => ({ ...figure, x: left + scale * figure.x, y: bottom - scale * figure.y }));
  const size = Math.max(1.2, Math.min(4.5, 90 / Math.sqrt(replay.names.length)));
  for (const { x, y, tier } of figures) {
    pen.fillStyle = shades[tier] ?? "";
    circle(x, y, size);
    pen.fill();
  }
  pen.strokeStyle = shades.at(-1) ?? "";
  for (const { x, y } of figures.filter(({ missing }) => missing > 0)) {
    circle(x, y, size + 2.5);
    pen.stroke();
  }
  find("clock").textContent = `${slider.valueAsNumber.toFixed(1)} s, ${figures.length} players`;

  const distance = (/** @type {{x: number, y: number}} */ { x, y }) => (pointer ? Math.hypot(x - pointer.x, y - pointer.y) : Infinity);
  const [pointed] = figures.filter((figure) => distance(figure) < 20).sort((a, b) => distance(a) - distance(b));
  find("pointed").textContent = pointed ? `Player ${replay.names[pointed.player]} misses ${pointed.missing || "nobody"}.` : hint;
  if (!pointed) return;
  pen.strokeStyle = "#1a2130";
  circle(pointed.x, pointed.y, scale * replay.interest);
  pen.stroke();
}

/** Cells are centred on the multiples of their size. @param {number} left @param {number} bottom @param {number} scale */
function drawCells(left, bottom, scale) {
  if (scale * replay.cellSize < 6) return;
  const firstBorder = (/** @type {number} */ origin) => (Math.floor(origin / replay.cellSize + 0.5) + 0.5) * replay.cellSize - origin;
  pen.fillStyle = "#d5dae4";
  for (let x = firstBorder(replay.left); x < replay.width; x += replay.cellSize) pen.fillRect(left + scale * x, bottom, 1, -scale * replay.height);
  for (let y = firstBorder(replay.bottom); y < replay.height; y += replay.cellSize) pen.fillRect(left, bottom - scale * y, scale * replay.width, 1);
}

/** @param {boolean} on */
function setPlaying(on) {
  playing = on;
  find("play").textContent = on ? "Pause" : "Play";
}

let lastFrame = performance.now();
requestAnimationFrame(function advance(now) {
  if (playing) {
    slider.valueAsNumber += (Math.max(1, (last - first) / longest) * Math.min(now - lastFrame, 100)) / 1000;
    setPlaying(slider.valueAsNumber < last - 1e-6);
    draw();
  }
  lastFrame = now;
  requestAnimationFrame(advance);
});

// It opens on the fullest frame, so that a world which starts empty shows something.
const fullest = frames.reduce((best, frame) => (frame.figures.size > best.figures.size ? frame : best));
Object.assign(slider, { min: first, max: last, value: fullest.at });
let begun = false;
find("play").addEventListener("click", () => {
  if (!begun || slider.valueAsNumber >= last - 1e-6) slider.valueAsNumber = first;
  begun = true;
  setPlaying(!playing);
});
slider.addEventListener("input", () => {
  begun = true;
  draw();
});
for (const type of /** @type {const} */ (["pointermove", "pointerdown", "pointerleave"])) {
  canvas.addEventListener(type, ({ offsetX: x, offsetY: y, pointerType }) => {
    pointer = type === "pointerleave" && pointerType === "mouse" ? undefined : { x, y };
    draw();
  });
}
new ResizeObserver(draw).observe(canvas);

export {};
